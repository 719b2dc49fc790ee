"""Settings, parsed once from `LORELOG_*` variables, else from the file `LORELOG_HOME/env`."""

import os
import re
import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec

from lorelog_schemas.errors import Halt, Unavailable

PREFIX = "LORELOG_"
Count = Annotated[int, msgspec.Meta(ge=1)]
Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
Port = Annotated[int, msgspec.Meta(ge=0, le=65535)]
_BROKER = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:(?P<port>[0-9]{1,5}))?")


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """A group of settings. The field `some_name` is read from `LORELOG_SOME_NAME`; tuples are comma-separated."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"  # URLs and keys are secrets.


S = TypeVar("S", bound=Section)


class Settings(Section, frozen=True, kw_only=True):
    """What every role shares. A feature's own settings are a `Section` beside it, read with `section`."""

    kafka_brokers: tuple[str, ...] = ()
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str = ""
    kafka_password: str = ""
    kafka_ca_file: str = ""
    kafka_group: str = "lorelog"
    events_topic: str = "user_action_stream"
    changes_topic: str = "user_memory_update"
    journal_topic: str = "lorelog_journal"
    topic_partitions: Count = 4
    topic_replication: Count | None = None  # None: the broker's default

    database_url: str = ""  # the writer
    database_reader_url: str = ""
    database_owner_url: str = ""

    vector_store: Literal["weaviate", "pgvector"] = "weaviate"
    weaviate_url: str = ""
    weaviate_grpc_port: Port = 50051
    weaviate_api_key: str = ""
    weaviate_replication: Count = 1
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    embedding_device: Literal["auto", "cpu", "cuda"] = "auto"
    embed_action_types: tuple[str, ...] = ("approval",)
    index_interval: Seconds = 300
    index_batch_size: Count = 2000
    checkpoint_interval: Seconds = 30

    opa_url: str = ""
    redis_url: str = ""
    api_url: str = ""
    api_host: str = "127.0.0.1"
    api_port: Port = 0  # 0: a free port
    metrics_host: str = "127.0.0.1"
    metrics_port: Port = 0
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    home: Path = Path()
    cache: Path = Path()
    variables: Mapping[str, str] = {}

    @classmethod
    def load(cls, environment: Mapping[str, str] | None = None) -> Self:
        """Reads the process's environment unless given another."""
        given = os.environ if environment is None else environment
        home = Path(given.get("LORELOG_HOME") or _folder(given, "/var/lib", "XDG_STATE_HOME", ".local/state"))
        variables = read_env_file(home / "env") | {name: given[name] for name in given if name.startswith(PREFIX)}
        cache = Path(variables.get("LORELOG_CACHE") or _folder(given, "/var/cache", "XDG_CACHE_HOME", ".cache"))
        parsed = _parse(cls, variables, skip={"home", "cache", "variables"})
        return msgspec.structs.replace(parsed, home=home.absolute(), cache=cache.absolute(), variables=variables)

    def section(self, kind: type[S]) -> S:
        return _parse(kind, self.variables, skip=set())

    def require(self, name: str) -> Any:
        """The value of a setting that has no default."""
        if not (value := getattr(self, name)):
            raise Halt(f"{PREFIX}{name.upper()} is not set. Set it, or start local servers with `lorelog up`.")
        return value

    def kafka_options(self) -> dict[str, Any]:
        """Connection arguments for any aiokafka client."""
        options: dict[str, Any] = {
            "bootstrap_servers": list(map(_broker, self.require("kafka_brokers"))),
            "security_protocol": self.kafka_security_protocol,
        }
        if self.kafka_security_protocol.endswith("SSL"):
            options["ssl_context"] = _trusting(self.kafka_ca_file)
        if self.kafka_security_protocol.startswith("SASL"):
            options["sasl_mechanism"] = self.kafka_sasl_mechanism
            options["sasl_plain_username"] = self.require("kafka_username")
            options["sasl_plain_password"] = self.require("kafka_password")
        return options

    def kafka_outage(self, error: Exception) -> Unavailable:
        """For an error of any aiokafka client, whose own words say little where it could not connect."""
        if isinstance(error, TimeoutError):
            cause = "it did not answer in time"
        elif "Unable to bootstrap" in str(error):
            cause = "no broker accepted a connection"
        else:
            return Unavailable(f"Kafka is not available: {error}")
        login = ", _USERNAME and _PASSWORD" if self.kafka_security_protocol.startswith("SASL") else ""
        return Unavailable(
            f"Kafka is not available: {cause}. If it is running, check {PREFIX}KAFKA_BROKERS "
            f"({', '.join(self.kafka_brokers)}), _SECURITY_PROTOCOL ({self.kafka_security_protocol}){login}."
        )


def _broker(address: str) -> str:
    if not (found := _BROKER.fullmatch(address)) or int(found["port"] or 0) > 65535:
        raise Halt(f"{PREFIX}KAFKA_BROKERS must be like host:9092,other:9092, without a scheme or a login.")
    return address


def _trusting(ca_file: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except OSError as error:
        raise Halt(f"{PREFIX}KAFKA_CA_FILE ({ca_file}) cannot be read as PEM certificates: {error}") from None


def read_env_file(path: Path) -> dict[str, str]:
    """The `NAME=value` lines of a file, or nothing if there is no such file."""
    try:
        lines = path.read_text(encoding="utf-8").splitlines()
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeDecodeError) as error:
        raise Halt(f"The settings in {path} cannot be read: {error}") from None
    pairs = (line.partition("=") for line in lines if not line.lstrip().startswith("#"))
    return {name.strip(): value.strip() for name, equals, value in pairs if equals}


def _folder(environment: Mapping[str, str], system: str, variable: str, personal: str) -> Path:
    # Under root PostgreSQL runs as another user, who cannot reach anything below root's home.
    if os.name == "posix" and os.geteuid() == 0:
        return Path(system, "lorelog")
    return Path(environment.get(variable) or Path.home() / personal, "lorelog")


def _parse(kind: type[S], variables: Mapping[str, str], skip: set[str]) -> S:
    values = {}
    for field in msgspec.structs.fields(kind):
        name = PREFIX + field.name.upper()
        if field.name in skip or name not in variables:
            continue
        text = variables[name]
        listed = isinstance(field.default, tuple)
        if not text and not listed:
            continue
        raw = [item.strip() for item in text.split(",") if item.strip()] if listed else text
        try:
            values[field.name] = msgspec.convert(raw, field.type, strict=False)
        except msgspec.ValidationError as error:
            raise Halt(f"{name} is not valid: {error}") from None
    return kind(**values)
