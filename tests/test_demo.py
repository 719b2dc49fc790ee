import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from lorelog_cli.demo.play import Result
from lorelog_cli.demo.report import print_report
from lorelog_schemas.api.wire import decoder
from tests.support.deployment import ROOT
from tests.support.servers import CACHE


@pytest.mark.timeout(1200)  # It may be the first to need the servers.
def test_the_demo_runs_from_a_built_wheel_outside_the_checkout(tmp_path, capsys):
    uv, installed = Path(sys.executable).with_name("uv"), tmp_path / "installed"
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run(
        [uv, "pip", "install", "--quiet", "--no-deps", "--python", sys.executable, "--target", installed, wheel],
        check=True,
    )
    environment = os.environ | {
        "PYTHONPATH": str(installed),
        "LORELOG_CACHE": str(CACHE),
        "LORELOG_KAFKA_BROKERS": "unused:1",
    }

    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert python("-c", "import lorelog_sinks; print(lorelog_sinks.__file__)").startswith(str(installed))
    output = python("-m", "lorelog_cli", "demo", "--json")
    result = json.loads(output)

    stored = [action["event_id"] for action in result["stored"]]
    assert (result["published"], stored) == (10, ["p-1", "p-2", "n-1", "a-1", "a-2", "a-3", "a-4"])
    assert [change["event_id"] for change in result["changes"] if change["event_id"]] == stored
    assert [letter["reason"] for letter in result["dead_letters"]] == ["`timestamp` is missing"]
    found = [[hit["event_id"] for hit in search["items"]] for search in result["searches"].values()]
    assert found == [["a-1"], ["a-2"], ["n-1"], []]
    assert [(total["count"], total["sum"]) for total in result["approved"]] == [(3, "169050.50")]
    assert "机房交换机" in result["context"]

    print_report(decoder(Result).decode(output))
    assert "nothing found" in capsys.readouterr().out


def test_without_the_server_extra_the_command_says_what_to_install():
    program = "import sys; sys.modules['typer'] = None; from lorelog_cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "[server]" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
