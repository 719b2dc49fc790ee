"""A real PgBouncer: session mode works, and the doctor refuses transaction mode."""

import os
import pwd
import socket
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from lorelog_cli.launcher.databases import URL_VARIABLES
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service
from tests.ops.programs import program
from tests.support.api import Api

CONFIG = """\
[databases]
* = host={host} port={port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {listen}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {folder}/users
pool_mode = {mode}
default_pool_size = 60
ignore_startup_parameters = lock_timeout,jit
"""


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 2):
        return True
    return False


@contextmanager
def pgbouncer(site, made, mode):
    """Yields the settings that lead through it."""
    urls, port = {name: urlsplit(made.variables[name]) for name in URL_VARIABLES.values()}, site.home.port(mode)
    server, user = urls["LORELOG_DATABASE_URL"], pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="lorelog-test-") as name:
        folder = Path(name)
        (folder / "users").write_text("".join(f'"{url.username}" "{url.password}"\n' for url in urls.values()))
        config = CONFIG.format(host=server.hostname, port=server.port, listen=port, folder=folder, mode=mode)
        (folder / "config").write_text(config)
        for path in (folder, *folder.iterdir()) if user else ():
            os.chown(path, user.pw_uid, user.pw_gid)  # It refuses to run as root.
        service = Service(
            Command(mode, [program("pgbouncer"), folder / "config"], cwd=folder, user=user), lambda: listens(port)
        )
        service.start_and_wait(site.processes)
        try:
            yield {
                name.removeprefix(
                    "LORELOG_"
                ).lower(): f"postgresql://{url.username}:{url.password}@127.0.0.1:{port}{url.path}"
                for name, url in urls.items()
            }
        finally:
            service.stop(site.processes, kill=True)


@pytest.fixture
def made(deploy):
    return deploy(migrated=False, api_kafka_timeout=60, api_wait_timeout=90, opa_timeout=30, vector_store="pgvector")


def test_session_mode_works(site, made):
    checks = "--check=postgres", "--check=postgres_settings"
    with pgbouncer(site, made, "session") as pooled:
        assert "`lock_timeout` does not reach" in made.cli("doctor", *checks, check=False, **pooled).stdout
    made.rows(f"alter database {made.value('select current_database()')} set lock_timeout = '3s'", superuser=True)
    with pgbouncer(site, made, "session") as pooled:
        made.cli("migrate", **pooled)
        api = Api(made, "ingest", "notify", **pooled)
        first, second = api.tenant(), api.tenant()
        stored = {tenant: tenant.store({}, {}) for tenant in (first, second)}
        for tenant in first, second, first, second:
            seen = tenant.admin.get("/v1/actions", user_id="li_na")["items"]
            assert {item["event_id"] for item in seen} == set(stored[tenant])
        assert len(made.changes()) == 4
        assert "keeps sessions apart" in made.cli("doctor", *checks, **pooled).stdout


def test_transaction_mode_is_refused(site, made):
    with pgbouncer(site, made, "transaction") as pooled:
        done = made.cli("doctor", "--check=postgres", check=False, **pooled)
    assert (done.returncode, done.stderr) == (1, "")
    assert "pool_mode = session" in done.stdout
