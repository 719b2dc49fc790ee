"""The launcher's servers, with the launcher's settings, in containers on a local Docker engine."""

import os
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from lorelog_cli.launcher import kafka, postgres, probes, redis, weaviate
from lorelog_cli.launcher.home import HOST, Home
from lorelog_schemas.errors import Unavailable

KAFKA_IMAGE = f"apache/kafka:{kafka.VERSION}"
POSTGRES_IMAGE = "pgvector/pgvector:0.8.1-pg18"
WEAVIATE_IMAGE = f"semitechnologies/weaviate:{weaviate.VERSION}"
REDIS_IMAGE = f"redis:{redis.VERSION}"


def engine_answers():
    # The ports are published on the engine's loopback, so a remote engine is of no use.
    if not os.environ.get("DOCKER_HOST", "unix:").startswith("unix:"):
        return False
    import docker

    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def servers(psql):
    """Yields `.variables` and `.superuser_url`."""
    with ExitStack() as stack:
        home = Home(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lorelog-test-"))))
        run = partial(_run, stack)
        databases = _postgres(run, home, psql)
        variables = {"LORELOG_VECTOR_STORE": "weaviate", **databases.create(postgres.DATABASE)}
        variables |= _kafka(run, home) | _weaviate(run, home) | _redis(run, home)
        yield SimpleNamespace(variables=variables, superuser_url=databases.superuser_url)


def _run(stack, image, *, ports, env, ready, command=None, **options):
    from testcontainers.core.config import testcontainers_config
    from testcontainers.core.container import DockerContainer

    testcontainers_config.ryuk_disabled = True  # it would publish an open port on every interface
    container = DockerContainer(image, command=command, env={name: str(value) for name, value in env.items()})
    container.with_kwargs(**options)
    for inside, outside in ports.items():
        container.with_bind_ports(inside, (HOST, outside))
    stack.enter_context(container)
    deadline = time.monotonic() + 180
    while not ready():
        if time.monotonic() > deadline:
            raise RuntimeError(f"{image} did not get ready:\n{b''.join(container.get_logs()).decode()[-4000:]}")
        time.sleep(0.25)


def _postgres(run, home, psql):
    port, password = home.port("postgres"), home.secret("postgres")
    databases = postgres.databases_at(home, f"{HOST}:{port}", psql)

    def roles_created():
        try:
            databases.create_roles()
        except Unavailable:
            return False
        return True

    command = ["postgres", *(f"--{name}={value}" for name, value in postgres.SETTINGS.items())]
    env = {"POSTGRES_PASSWORD": password}
    run(POSTGRES_IMAGE, ports={5432: port}, env=env, ready=roles_created, command=command, shm_size="1g")
    return databases


def _kafka(run, home):
    port, password = home.port("kafka"), home.secret("kafka")
    # The same port inside and out, so that the broker can reach itself at the address that it advertises.
    properties = {
        **kafka.SINGLE_NODE,
        **kafka.login_properties(password),
        "listeners": f"CLIENT://:{port},CONTROLLER://{HOST}:9093",
        "advertised.listeners": f"CLIENT://{HOST}:{port}",
        "controller.quorum.voters": f"1@{HOST}:9093",
    }
    env = {f"KAFKA_{name.upper().replace('.', '_')}": value for name, value in properties.items()}
    run(KAFKA_IMAGE, ports={port: port}, env=env, ready=partial(probes.answers, port, kafka.API_VERSIONS_REQUEST))
    return kafka.client_variables(f"{HOST}:{port}", password)


def _weaviate(run, home):
    port, grpc_port = home.port("weaviate"), home.port("weaviate-grpc")
    env = weaviate.server_variables(home, "/var/lib/weaviate")
    ready = partial(probes.http_ok, port, weaviate.READY_PATH)
    run(WEAVIATE_IMAGE, ports={8080: port, 50051: grpc_port}, env=env, ready=ready)
    return weaviate.client_variables(home, f"{HOST}:{port}", grpc_port)


def _redis(run, home):
    port, password = home.port("redis"), home.secret("redis")
    command = ["sh", "-c", 'echo "requirepass $PASSWORD" | redis-server - "$@"', "sh", *redis.OPTIONS]
    ready = partial(probes.answers, port, redis.PING)
    run(REDIS_IMAGE, ports={6379: port}, env={"PASSWORD": password}, ready=ready, command=command)
    return redis.client_variables(port, password)
