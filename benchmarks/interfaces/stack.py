"""The two commands that start servers of their own."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from lorelog_schemas.settings import PREFIX
from tests.support.servers import CACHE
from tests.support.waiting import eventually


class Stack:
    def __init__(self):
        self.afterwards = ExitStack()  # closed after each row, off the clock
        self.responses = []

    def up(self):
        home, process = self._start("up")
        eventually(lambda: (home / "env").exists() or process.poll() is not None, 900)
        assert process.poll() is None, "`lorelog up` failed"

    def demo(self):
        _, process = self._start("demo")
        assert process.wait() == 0, "`lorelog demo` failed"

    def _start(self, command):
        home = Path(self.afterwards.enter_context(tempfile.TemporaryDirectory(prefix="lorelog-")))
        variables = {name: value for name, value in os.environ.items() if not name.startswith(PREFIX)}
        variables |= {"LORELOG_HOME": str(home), "LORELOG_CACHE": str(CACHE)}
        line = [sys.executable, "-m", "lorelog_cli", command]
        process = self.afterwards.enter_context(subprocess.Popen(line, env=variables, stdout=subprocess.DEVNULL))
        self.afterwards.callback(process.send_signal, signal.SIGINT)
        return home, process
