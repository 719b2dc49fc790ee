"""Starts again whatever exits, and shows the roles' errors."""

import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from lorelog_cli.launcher import log_lines
from lorelog_cli.launcher.processes import Process, Processes
from lorelog_cli.launcher.service import Service

STEADY_SECONDS = 60


@dataclass
class Backoff:
    """The wait doubles with each exit in a row, from half a second to half a minute. A steady run resets it."""

    exits: int = 0

    def after(self, seconds_run: float) -> float:
        self.exits = 1 if seconds_run >= STEADY_SECONDS else self.exits + 1
        return min(30.0, 2.0 ** min(self.exits - 2, 5))


class Supervisor:
    """Watches from a thread, until the block is left."""

    def __init__(self, processes: Processes, servers: Iterable[Service], roles: Iterable[Service]) -> None:
        self._processes = processes
        self._watched = [_Watch(server, show_errors=False) for server in servers]
        self._watched += [_Watch(role, show_errors=True) for role in roles]
        self._leaving = threading.Event()

    def __enter__(self) -> Self:
        self._thread = self._processes.background(self._watch)
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._thread.result()

    def wait(self) -> None:
        """Blocks until interrupted, or raises what stopped the watching."""
        # In short waits, because a signal that lands on another thread does not wake this one.
        self._processes.wait_for(self._thread.done)
        self._thread.result()

    def _watch(self) -> None:
        while not self._leaving.wait(0.2):
            for watch in self._watched:
                watch.step(self._processes, time.monotonic())


class _Watch:
    def __init__(self, service: Service, *, show_errors: bool) -> None:
        self._service = service
        self._show_errors = show_errors
        self._backoff = Backoff()
        self._start_at = time.monotonic()
        self._last_fate = ""

    def step(self, processes: Processes, now: float) -> None:
        process = self._service.process
        if process is None:
            if now >= self._start_at:
                self._service.start(processes)
        elif process.exit_code() is not None:
            self._service.stop(processes)
            delay = self._backoff.after(now - self._start_at)
            self._start_at = now + delay
            processes.progress(self._explain(process, f"{process.fate()}; starting it again in {delay:g} s"))
        elif self._show_errors:
            for line in filter(log_lines.is_error, process.new_lines()):
                processes.progress(f"{process.command.name}: {log_lines.readable(line)}")

    def _explain(self, process: Process, summary: str) -> str:
        repeated = self._backoff.exits > 1 and process.fate() == self._last_fate
        self._last_fate = process.fate()
        return f"{summary}. Its log is {process.log}" if repeated else str(process.failure(summary))
