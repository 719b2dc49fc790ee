import os
import socket

import pytest

from lorelog_cli.launcher.home import HOST, Home
from lorelog_schemas.errors import Halt


def start(path):
    home = Home(path)
    with home.claim():
        return home.port("a"), home.port("b"), home.secret("a")


def test_ports_and_secrets_are_kept_privately(tmp_path):
    first = start(tmp_path / "home")
    assert start(tmp_path / "home") == first
    assert first[0] != first[1]
    assert max(first[:2]) < 32768
    assert start(tmp_path / "other")[2] != first[2]
    assert (tmp_path / "home/state.json").stat().st_mode & 0o777 == 0o600


def test_only_a_taken_port_is_replaced(tmp_path):
    taken, free, secret = start(tmp_path)
    with socket.create_server((HOST, taken)):
        moved, *rest = start(tmp_path)
    assert moved not in (taken, free)
    assert rest == [free, secret]


def test_a_second_launcher_is_refused_and_told_of_the_first(tmp_path):
    with Home(tmp_path).claim(), pytest.raises(Halt, match=rf"already running .*process {os.getpid()}"):
        start(tmp_path)


def test_a_home_that_cannot_be_made_names_the_setting(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(Halt, match="LORELOG_HOME"):
        start(tmp_path / "file/home")
