"""`lorelog up` as a user runs it. Starts are slow, so one home goes through the whole story."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import httpx
import psutil
import pytest

from lorelog_cli.launcher.home import HOST
from lorelog_schemas.settings import PREFIX, Settings, read_env_file
from tests.launcher.watching import alive, eventually, family, python
from tests.support.deployment import ROOT
from tests.support.servers import CACHE


class Terminal:
    def __init__(self, folder):
        self.home, self._output = folder / "my 记忆", folder / "output"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        self.env |= {"LORELOG_HOME": str(self.home), "LORELOG_CACHE": str(CACHE)}

    @contextmanager
    def up(self, *options, **variables):
        with (
            self._output.open("w") as output,
            python("-m", "lorelog_cli", "up", *options, env=self.env | variables, stdout=output, stderr=output) as up,
        ):
            eventually(lambda: "Any Kafka producer" in self.output or up.poll() is not None, 900)
            assert up.poll() is None, self.output
            yield up

    @property
    def output(self):
        return self._output.read_text()

    def lorelog(self, *arguments):
        command = [sys.executable, "-m", "lorelog_cli", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, text=True)

    def stored(self):
        return json.loads(self.lorelog("status", "--tenant", "acme", "--json").stdout)["events"]


def workers(up, role):
    return [child for child in alive(psutil.Process(up.pid).children()) if child.cmdline()[-2:] == ["run", role]]


def is_ready(metrics_url):
    try:
        return httpx.get(metrics_url.replace("/metrics", "/readyz"), trust_env=False).status_code == 200
    except httpx.TransportError:
        return False


def printed_steps(output):
    steps = output.partition("In another terminal:\n")[2].partition("\n\n")[0]
    return [step for step in steps.splitlines() if " search " not in step]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S))


def follow_the_manual(terminal):
    """The quick start and then the README's example, as they are written."""
    script = blocks("docs/quickstart.md", "sh").replace(".venv", shlex.quote(sys.prefix))
    script += f"LORELOG_API_KEY=$ADMIN_KEY python -c {shlex.quote(blocks('README.md', 'python'))}"
    done = subprocess.run(["bash", "-ec", script], env=terminal.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    for promised in re.findall(r"^# (.+)", script, re.M):
        assert promised in done.stdout
    assert "\n批准了机房交换机的采购\n128000\n" in done.stdout


@pytest.mark.timeout(1200)  # it may have to export the model
def test_up_runs_the_printed_steps_recovers_and_keeps_its_data(tmp_path):
    terminal = Terminal(tmp_path)
    env_file = terminal.home / "env"
    foreign = {"LORELOG_DATABASE_URL": f"postgresql://nobody@{HOST}:1/other", "PGSSLMODE": "require"}
    (sources := tmp_path / "sources.toml").write_text("[topics.erp-events]")
    own = {"LORELOG_EVENTS_TOPIC": "mine", "LORELOG_SOURCES_FILE": os.path.relpath(sources)}

    with terminal.up("--vectors", "pgvector", "--ingest-workers", "2", **own, **foreign) as up:
        variables = read_env_file(env_file)
        assert Settings.load({"LORELOG_HOME": str(terminal.home)}).cache == CACHE
        assert terminal.lorelog("offsets", "show", "--topic", "erp-events").returncode == 0
        assert env_file.stat().st_mode & 0o777 == 0o600
        assert (variables["LORELOG_VECTOR_STORE"], variables["LORELOG_EVENTS_TOPIC"]) == ("pgvector", "mine")
        assert all(is_ready(url) for name, url in variables.items() if name.endswith("_METRICS_URL"))
        assert len(workers(up, "ingest")) == 2
        arguments = " ".join(word for child in psutil.Process(up.pid).children() for word in child.cmdline())
        assert variables["LORELOG_KAFKA_PASSWORD"] not in arguments + terminal.output

        second = terminal.lorelog("up")
        assert second.returncode
        assert "already running" in second.stderr
        assert read_env_file(env_file) == variables

        subprocess.run(["sh", "-ec", "\n".join(printed_steps(terminal.output))], env={}, check=True)
        eventually(lambda: terminal.stored() == 1)

        (notify,) = workers(up, "notify")
        notify.kill()
        eventually(lambda: "notify was ended by signal 9" in terminal.output)
        eventually(lambda: is_ready(variables["LORELOG_NOTIFY_METRICS_URL"]))

        children = family(up.pid)
        up.send_signal(signal.SIGTERM)
        assert up.wait(120) == 0
        assert not alive(children)
        assert not env_file.exists()

    with terminal.up(LORELOG_EVENTS_TOPIC="mine") as up:
        assert read_env_file(env_file)["LORELOG_VECTOR_STORE"] == "pgvector"
        assert terminal.stored() == 1
        children = family(up.pid)
        up.kill()
        eventually(lambda: not alive(children))
        assert not env_file.exists()

    # Index refuses to run on another store than its vectors', and the rest goes on without it.
    with terminal.up("--vectors", "weaviate", LORELOG_EVENTS_TOPIC="mine") as up:
        eventually(lambda: "run `lorelog reindex`" in terminal.output)
        assert terminal.stored() == 1
        assert terminal.lorelog("reindex").returncode == 0
        eventually(lambda: is_ready(variables["LORELOG_INDEX_METRICS_URL"]))
        follow_the_manual(terminal)
        up.send_signal(signal.SIGINT)
        assert up.wait(120) == 0
