"""Which of the caller's variables reach the roles of a local stack, and which go into its env file."""

from collections.abc import Mapping
from pathlib import Path

from lorelog_cli.launcher.home import HOST
from lorelog_schemas.settings import PREFIX
from lorelog_sinks.encoder import canonical_name


def _names(words: str) -> frozenset[str]:
    return frozenset(PREFIX + word for word in words.split())


# These say where the servers are. The stack has its own, and must never write to somebody else's.
CONNECTION = _names(
    "KAFKA_BROKERS KAFKA_SECURITY_PROTOCOL KAFKA_SASL_MECHANISM KAFKA_USERNAME KAFKA_PASSWORD KAFKA_CA_FILE "
    "TOPIC_REPLICATION DATABASE_URL DATABASE_READER_URL DATABASE_OWNER_URL WEAVIATE_URL WEAVIATE_GRPC_PORT "
    "WEAVIATE_API_KEY WEAVIATE_REPLICATION OPA_URL REDIS_URL API_URL"
)
# Commands in other terminals have to agree with the roles on these.
INSTALLATION = _names(
    "CACHE KAFKA_GROUP EVENTS_TOPIC CHANGES_TOPIC JOURNAL_TOPIC SOURCES_FILE EMBEDDING_MODEL EMBED_ACTION_TYPES"
)
_PATHS = _names("CACHE SOURCES_FILE")


def tuning(variables: Mapping[str, str]) -> dict[str, str]:
    """The caller's settings, without those that point at other servers."""
    kept = {name: value for name, value in variables.items() if name not in CONNECTION}
    # A relative path means nothing in another terminal.
    if model := kept.get("LORELOG_EMBEDDING_MODEL"):
        kept["LORELOG_EMBEDDING_MODEL"] = canonical_name(model)
    return kept | {name: str(Path(kept[name]).absolute()) for name in _PATHS if kept.get(name)}


def inherited(environment: Mapping[str, str]) -> dict[str, str]:
    """The rest of the caller's environment, without what would divert a connection to the local servers."""
    kept = {name: value for name, value in environment.items() if not name.startswith((PREFIX, "PG"))}
    direct = kept.get("no_proxy") or kept.get("NO_PROXY")
    if direct != "*":
        kept["no_proxy"] = kept["NO_PROXY"] = f"{direct},{HOST}" if direct else HOST
    return kept


def reachable(host: str) -> str:
    """The address at which to call something that listens on `host`, as a URL spells it."""
    address = {"0.0.0.0": HOST, "::": "::1"}.get(host, host)
    return f"[{address}]" if ":" in address else address
