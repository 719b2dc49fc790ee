"""A command imports only what it needs."""

import subprocess
import sys
from importlib import import_module

import pytest

from lorelog_cli.app import command_files, summary


def lorelog(*arguments):
    """The finished process, and the modules that it imported."""
    command = [sys.executable, "-X", "importtime", "-m", "lorelog_cli", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(("argument", "status", "shown"), [("--help", 0, "dead-letters"), ("serch", 2, "'search'")])
def test_commands_are_listed_without_their_libraries(argument, status, shown):
    done, imported = lorelog(argument)
    assert done.returncode == status
    assert shown in (done.stdout or done.stderr)
    assert "typer" in imported
    assert not imported & {"asyncpg", "aiokafka", "msgspec"}


@pytest.mark.parametrize("file", command_files().values(), ids=command_files())
def test_a_listed_summary_is_the_commands_own(file):
    app = import_module(f"lorelog_cli.commands.{file.stem}").app
    own = app.info.help or app.registered_commands[0].callback.__doc__
    assert summary(file).split() == own.split()
