import json

from lorelog_cli.launcher import environment
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.servers import open_site
from lorelog_cli.launcher.service import Service
from lorelog_cli.launcher.supervisor import Backoff, Supervisor
from tests.launcher.watching import eventually


def test_the_wait_doubles_to_a_cap_and_a_steady_run_resets_it():
    backoff = Backoff()
    assert [backoff.after(1) for _ in range(8)] == [0.5, 1, 2, 4, 8, 16, 30, 30]
    assert max(backoff.after(1) for _ in range(2000)) == 30
    assert backoff.after(3600) == 0.5


def test_an_exit_is_explained_and_errors_are_shown(tmp_path):
    entries = [("INFO", "lorelog", "no ERROR"), ("ERROR", "aiokafka", "retrying"), ("ERROR", "lorelog", "bad")]
    lines = [json.dumps({"level": level, "logger": logger, "message": text}) for level, logger, text in entries]
    (tmp_path / "lines").write_text("\n".join(lines))
    script = "[ -e ran ] || { touch ran; echo disk full; exit 4; }; cat lines; exec sleep 600"
    role, said = Service(Command("role", ["sh", "-c", script], cwd=tmp_path), ready=lambda: True), []
    with open_site(tmp_path / "home", tmp_path / "cache", said.append) as site, Supervisor(site.processes, [], [role]):
        eventually(lambda: len(said) == 2)
    assert said[0].startswith("role exited with status 4; starting it again")
    assert said[0].endswith("disk full")
    assert said[1] == "role: ERROR bad"


def test_tuning_reaches_the_roles_and_other_servers_do_not():
    given = {"LORELOG_INDEX_INTERVAL": "1", "LORELOG_REDIS_URL": "redis://x", "LORELOG_TOPIC_REPLICATION": "3"}
    assert environment.tuning(given) == {"LORELOG_INDEX_INTERVAL": "1"}


def test_local_connections_bypass_proxies_and_libpq_variables():
    kept = environment.inherited({"PGSSLMODE": "require", "NO_PROXY": "corp", "HF_HOME": "/models"})
    assert kept == {"NO_PROXY": "corp,127.0.0.1", "no_proxy": "corp,127.0.0.1", "HF_HOME": "/models"}
