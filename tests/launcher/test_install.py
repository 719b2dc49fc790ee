import signal
import subprocess

import pytest

from lorelog_cli.launcher import kafka
from lorelog_cli.launcher.cache import on_path
from lorelog_cli.launcher.servers import open_site
from lorelog_schemas.errors import Halt
from tests.launcher.watching import alive, eventually, family, python

INSTALLER = """
import sys
from pathlib import Path
from lorelog_cli.launcher.servers import open_site

home, cache, script = sys.argv[1:]
with open_site(Path(home), Path(cache)) as site:
    print("open", flush=True)
    site.cache.install("tool", lambda target, scratch: site.cache.run("tool", ["sh", "-c", script], target))
"""


def install(folder, script):
    with open_site(folder / "home", folder / "cache") as site:
        return site.cache.install("tool", lambda target, _: site.cache.run("tool", ["sh", "-c", script], target))


def visible(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_install_leaves_no_process_and_starts_afresh(tmp_path, ending):
    script = "sleep 600 & touch half; wait"
    with python("-c", INSTALLER, tmp_path / "home", tmp_path / "cache", script, preexec_fn=heed_ctrl_c) as installer:
        eventually((tmp_path / "cache/tool/half").exists)
        children = family(installer.pid)
        installer.send_signal(ending)
        installer.wait(60)
    assert len(children) == 3  # the warden, sh and sleep
    eventually(lambda: not alive(children))
    assert visible(install(tmp_path, "touch whole")) == ["whole"]
    assert not (tmp_path / "cache/tool.scratch").exists()


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs inherit it as ignored


def test_two_installs_at_once_build_once(tmp_path):
    cache, slow = tmp_path / "cache", "touch first; until [ -e ../go ]; do sleep 0.05; done"
    with python("-c", INSTALLER, tmp_path / "a", cache, slow) as first:
        eventually((cache / "tool/first").exists)
        with python("-c", INSTALLER, tmp_path / "b", cache, "touch second", stdout=subprocess.PIPE) as second:
            assert second.stdout.readline() == "open\n"
            (cache / "go").touch()
            assert (first.wait(60), second.wait(60)) == (0, 0)
    assert visible(cache / "tool") == ["first"]


def test_a_failed_install_quotes_its_output_and_does_not_count(tmp_path):
    with pytest.raises(Halt, match=r"(?s)exited with status 3.*mirror is down"):
        install(tmp_path, "echo mirror is down; exit 3")
    assert visible(install(tmp_path, "touch whole")) == ["whole"]


def test_changed_missing_and_extra_jars_are_found(tmp_path):
    (tmp_path / f"kafka-clients-{kafka.VERSION}.jar").write_text("changed")
    (tmp_path / "extra.jar").touch()
    expected = {f"kafka-clients-{kafka.VERSION}.jar", f"kafka_2.13-{kafka.VERSION}.jar", "extra.jar"}
    assert expected <= set(kafka.unexpected_jars(tmp_path))


@pytest.mark.parametrize(
    ("says", "least", "usable"),
    [
        ('openjdk version "21" 2023-09-19', (17,), True),
        ('java version "1.8.0_402"', (17,), False),
        ("Apache Maven 3.8.7", (3, 6, 3), True),
        ("go version go1.26.8 linux/amd64", (1, 26), True),
        ("go version go1.9 linux/amd64", (1, 26), False),
        ("No Java runtime present", (17,), False),
    ],
)
def test_a_tool_on_the_path_is_used_only_if_new_enough(tmp_path, monkeypatch, says, least, usable):
    tool = tmp_path / "tool"
    tool.write_text(f"#!/bin/sh\necho '{says}'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert on_path("tool", "--version", least) == (tool if usable else None)
