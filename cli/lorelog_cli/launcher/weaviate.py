"""One Weaviate node, built from its Go module."""

from functools import partial
from pathlib import Path

from lorelog_cli.launcher import probes
from lorelog_cli.launcher.cache import Cache, on_path
from lorelog_cli.launcher.home import HOST, Home
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service, Site

VERSION = "1.39.0"
MODULE = f"github.com/weaviate/weaviate/cmd/weaviate-server@v{VERSION}"
BUILD_NOTE = ". It is built from source, which takes a few minutes; `--vectors pgvector` leaves it out"
READY_PATH = "/v1/.well-known/ready"
PORT_VARIABLES = (
    "GRPC_PORT",
    "RAFT_PORT",
    "RAFT_INTERNAL_RPC_PORT",
    "CLUSTER_GOSSIP_BIND_PORT",
    "CLUSTER_DATA_BIND_PORT",
)
SETTINGS = {
    "DISABLE_TELEMETRY": "true",
    "ASYNC_INDEXING": "true",  # without it, kill -9 drops acknowledged vectors from search
    "QUEUE_SCHEDULER_INTERVAL": "100ms",  # By default each batch of vectors waits up to a second to be indexed.
    "AUTOSCHEMA_ENABLED": "false",
    "DEFAULT_VECTORIZER_MODULE": "none",
    "API_BASED_MODULES_DISABLED": "true",
    "GO_PROFILING_DISABLE": "true",
    "LOG_LEVEL": "warning",
    "RAFT_BOOTSTRAP_EXPECT": "1",
    "RAFT_TIMEOUTS_MULTIPLIER": "1",
    "CLUSTER_HOSTNAME": "lorelog",
    "CLUSTER_BIND_ADDR": HOST,
    "CLUSTER_ADVERTISE_ADDR": HOST,
    # The gRPC and cluster data ports cannot be confined to loopback, so both ask for credentials.
    "AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED": "false",
    "AUTHENTICATION_APIKEY_ENABLED": "true",
    "AUTHENTICATION_APIKEY_USERS": "lorelog",
    "CLUSTER_BASIC_AUTH_USERNAME": "lorelog",
}


def prepare(site: Site) -> Service:
    server = site.cache.install(f"weaviate-{VERSION}", partial(_build, site.cache), BUILD_NOTE) / "weaviate-server"
    folder, port = site.home.folder("weaviate"), site.home.port("weaviate")
    ports = {name: site.home.port(f"weaviate-{name.lower()}") for name in PORT_VARIABLES}
    env = server_variables(site.home, "data") | {name: str(number) for name, number in ports.items()}
    return Service(
        Command("weaviate", [server, f"--host={HOST}", f"--port={port}", "--scheme=http"], env, folder),
        partial(probes.http_ok, port, READY_PATH),
        client_variables(site.home, f"{HOST}:{port}", ports["GRPC_PORT"]),
    )


def server_variables(home: Home, data: str) -> dict[str, str]:
    return SETTINGS | {
        "PERSISTENCE_DATA_PATH": data,
        "AUTHENTICATION_APIKEY_ALLOWED_KEYS": home.secret("weaviate"),
        "CLUSTER_BASIC_AUTH_PASSWORD": home.secret("weaviate-cluster"),
    }


def client_variables(home: Home, address: str, grpc_port: int) -> dict[str, str]:
    return {
        "LORELOG_WEAVIATE_URL": f"http://{address}",
        "LORELOG_WEAVIATE_GRPC_PORT": str(grpc_port),
        "LORELOG_WEAVIATE_API_KEY": home.secret("weaviate"),
    }


def _build(cache: Cache, target: Path, scratch: Path) -> None:
    # The build leaves gigabytes of caches, so they are private, and go with the scratch folder.
    env = {
        "CGO_ENABLED": "0",
        "GOBIN": str(target),
        "GOPATH": str(scratch / "gopath"),
        "GOMODCACHE": str(scratch / "mod"),
        "GOCACHE": str(scratch / "cache"),
        "GOTMPDIR": str(scratch),
    }
    if not (go := on_path("go", "version", (1, 26))):
        go = cache.conda("go-1.26", "go-nocgo 1.26.*") / "bin/go"
        env["GOROOT"] = ""  # the user's would point at an older Go
    cache.run(target.name, [go, "install", "-modcacherw", MODULE], scratch, env)
