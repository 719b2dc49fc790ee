"""Real servers for tests. `python -m tests.support.servers FILE` keeps a set running for LORELOG_TEST_SERVERS=FILE."""

import os
import signal
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import psutil

from lorelog_cli.launcher import opa, postgres
from lorelog_cli.launcher.databases import URL_VARIABLES, Databases
from lorelog_cli.launcher.home import assignments, write_private
from lorelog_cli.launcher.servers import Servers, open_site
from lorelog_schemas.settings import Settings, read_env_file
from tests.support import containers

EVERY_SERVER = ("kafka", "postgres", "weaviate", "opa", "redis")
SHARED = ("kafka", "postgres", "weaviate", "redis")
SUPERUSER_URL = "LORELOG_TEST_SUPERUSER_URL"
# Read now, before a test can change the environment.
CACHE = Settings.load().cache
RUNNING = os.environ.get("LORELOG_TEST_SERVERS")


class RunningServers:
    """Servers that were started elsewhere, described by their variables."""

    def __init__(self, variables):
        self.variables = dict(variables)
        self.superuser_url = self.variables.pop(SUPERUSER_URL)
        passwords = {role: unquote(urlsplit(variables[name]).password) for role, name in URL_VARIABLES.items()}
        self._databases = Databases(psql_program(), self.superuser_url, passwords)

    def create_database(self, name):
        return self._databases.create(name)

    def drop_database(self, name):
        self._databases.drop(name)


@contextmanager
def shared_servers():
    """Every server, for a whole test run. OPA is always this checkout's own."""
    with _stores() as variables, own_opa() as opa_url:
        yield RunningServers(variables | {"LORELOG_OPA_URL": opa_url})


@contextmanager
def private_servers(only=EVERY_SERVER, *, policy=None):
    """Throwaway `Servers` that a test may stop, kill and start again. `only` is one name or several."""
    names = [only] if isinstance(only, str) else only
    with _temporary_home() as home, Servers(home, CACHE, only=names, policy=policy) as servers:
        yield servers
        for name in set(names) - {"postgres"}:  # which would leave its shared memory behind
            servers.stop(name, kill=True)


@contextmanager
def own_opa(policy=None):
    """The URL of a new OPA that serves this checkout's policy, or the Rego in the folder `policy`."""
    with private_servers("opa", policy=policy) as servers:
        yield servers.variables["LORELOG_OPA_URL"]


@contextmanager
def frozen(pid):
    server = psutil.Process(pid)
    processes = [server, *server.children()]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def opa_program():
    return _installed(opa.program)


def psql_program():
    return _installed(postgres.programs) / "psql"


def _installed(install):
    with _temporary_home() as home, open_site(home, CACHE) as site:
        return install(site.cache)


@contextmanager
def _temporary_home():
    with tempfile.TemporaryDirectory(prefix="lorelog-test-") as folder:
        yield Path(folder)


@contextmanager
def _stores():
    if RUNNING:
        variables = read_env_file(Path(RUNNING))
        if SUPERUSER_URL not in variables:
            raise RuntimeError(f"LORELOG_TEST_SERVERS names {RUNNING}, which is missing or lacks {SUPERUSER_URL}")
        yield variables
        return
    with containers.servers(psql_program()) if containers.engine_answers() else private_servers(SHARED) as servers:
        yield servers.variables | {SUPERUSER_URL: servers.superuser_url}


def serve(env_file):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with private_servers() as servers:
        write_private(env_file, assignments(servers.variables | {SUPERUSER_URL: servers.superuser_url}))
        print(f"Ready. Run the tests with LORELOG_TEST_SERVERS={env_file}", flush=True)
        with suppress(KeyboardInterrupt):
            signal.pause()
        env_file.unlink(missing_ok=True)


if __name__ == "__main__":
    serve(Path(sys.argv[1]).absolute())
