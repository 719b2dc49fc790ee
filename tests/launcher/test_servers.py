import os
import pwd
import subprocess
import sys
import tempfile
from pathlib import Path

import asyncpg
import httpx
import psutil
import pytest

from lorelog_cli.launcher.servers import Servers
from lorelog_schemas.errors import Halt
from tests.launcher.watching import alive, eventually, family, python
from tests.support.servers import CACHE, own_opa, private_servers

LAUNCHER = """
import sys
from pathlib import Path
from lorelog_cli.launcher.servers import Servers

with Servers(Path(sys.argv[1]), Path(sys.argv[2]), only=["postgres", "opa", "redis"]) as servers:
    servers.site.home.env_file.touch()
    print(servers.variables["LORELOG_DATABASE_OWNER_URL"], flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def light():
    with private_servers(["postgres", "opa", "redis"]) as servers:
        yield servers


async def ask(url, query):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetchval(query)
    finally:
        await connection.close()


async def test_a_new_database_has_pgvector_and_three_ordinary_roles(light):
    urls = light.create_database('odd "名字"')
    for url in urls.values():
        assert await ask(url, "SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = current_user") is False
        assert await ask(url, "SELECT upper('é') || ('[3,4]'::vector <-> '[0,0]')") == "É5"
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await ask(urls["LORELOG_DATABASE_URL"], "CREATE TABLE t ()")
    light.drop_database('odd "名字"')
    with pytest.raises(asyncpg.InvalidCatalogNameError):
        await ask(urls["LORELOG_DATABASE_URL"], "SELECT 1")


async def test_postgres_needs_its_password(light):
    with pytest.raises(asyncpg.InvalidPasswordError):
        await ask(light.superuser_url.replace("postgres:", "postgres:wrong", 1), "SELECT 1")


@pytest.mark.parametrize("kill", [False, True])
async def test_a_server_comes_back_at_the_same_address_with_its_data(light, kill):
    url = light.create_database(f"restart_{kill}")["LORELOG_DATABASE_OWNER_URL"]
    await ask(url, "CREATE TABLE kept AS SELECT 7")
    backends = family(light.pid("postgres"))
    light.stop("postgres", kill=kill)
    assert not alive(backends)
    light.start("postgres")
    assert await ask(url, "TABLE kept") == 7


def test_opa_answers_from_the_given_policy_and_takes_no_writes(tmp_path):
    policy = tmp_path / "策略 a:b"
    policy.mkdir()
    (policy / "policy.rego").write_text("package lorelog\ndecision := input.n + 1\n")
    (policy / "policy_test.rego").write_text("not Rego at all")
    with own_opa(policy) as url, httpx.Client(base_url=url, trust_env=False) as opa:
        assert opa.put("/v1/policies/more", content="package more").status_code == 401
        assert opa.put("/v1/data/lorelog/more", json=1).status_code == 401
        assert opa.post("/v1/data/lorelog/decision", json={"input": {"n": 1}}).json() == {"result": 2}


def test_a_server_that_cannot_start_says_why_and_stops_the_others(tmp_path):
    (tmp_path / "broken.rego").write_text("not Rego at all")
    before = set(psutil.Process().children())
    with pytest.raises(Halt, match=r"(?s)opa exited.*broken\.rego"), private_servers(["opa", "redis"], policy=tmp_path):
        pass
    assert set(psutil.Process().children()) <= before


async def test_kill_9_of_the_launcher_leaves_no_process_and_loses_no_data(tmp_path):
    home = tmp_path / "记忆 home"
    with python("-c", LAUNCHER, home, CACHE, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as launcher:
        url = launcher.stdout.readline().strip()
        await ask(url, "CREATE TABLE kept AS SELECT 7")
        children = family(launcher.pid)
    with Servers(home, CACHE, only=["postgres"]):
        assert not (home / "env").exists()
        assert await ask(url, "TABLE kept") == 7
    eventually(lambda: not alive(children))


@pytest.mark.usefixtures("light")  # which has filled the cache
def test_an_ordinary_user_can_run_the_servers():
    with tempfile.TemporaryDirectory() as folder:
        uid, prefix = os.geteuid(), []
        if uid == 0:
            nobody = pwd.getpwnam("nobody")
            uid = nobody.pw_uid
            os.chown(folder, uid, nobody.pw_gid)
            # Python and the checkout may lie below root's home, so this user may read anywhere, but not write.
            reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
            prefix = ["setpriv", f"--reuid={uid}", f"--regid={nobody.pw_gid}", "--clear-groups", *reading]
        home = Path(folder, "home")
        result = subprocess.run([*prefix, sys.executable, "-c", LAUNCHER, home, CACHE], input=b"", capture_output=True)
        assert result.returncode == 0, result.stderr.decode()
        assert (home / "postgres/data/PG_VERSION").stat().st_uid == uid
