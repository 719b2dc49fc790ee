"""What the launcher knows of a long-running process, be it a server or a role."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from lorelog_cli.launcher.cache import Cache
from lorelog_cli.launcher.home import Home
from lorelog_cli.launcher.processes import Command, Process, Processes

START_SECONDS = 180


@dataclass(frozen=True)
class Site:
    """Where services are installed and run. `cleanup` unwinds when the launcher stops."""

    home: Home
    cache: Cache
    processes: Processes
    cleanup: ExitStack


@dataclass
class Service:
    """`variables` tell clients how to reach it."""

    command: Command
    ready: Callable[[], bool]
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    process: Process | None = None

    def start(self, processes: Processes) -> Process:
        self.process = processes.start(self.command)
        return self.process

    def start_and_wait(self, processes: Processes) -> None:
        """Returns once it is ready. Raises `Halt`, with the end of its log, if it exits first."""
        process = self.start(processes)
        deadline = time.monotonic() + START_SECONDS

        def ready() -> bool:
            if process.exit_code() is not None:
                raise process.failure(process.fate())
            if time.monotonic() > deadline:
                raise process.failure(f"{self.command.name} was not ready after {START_SECONDS} s")
            return self.ready()

        processes.wait_for(ready, f"Waiting for {self.command.name}")

    def stop(self, processes: Processes, *, kill: bool = False) -> None:
        if self.process:
            processes.stop(self.process, kill=kill)
            self.process = None
