"""Child processes that never outlive the launcher."""

import os
import pwd
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeVar

import psutil

from lorelog_cli.launcher import log_lines, warden
from lorelog_cli.launcher.home import Home, open_private, try_lock
from lorelog_schemas.errors import Halt

T = TypeVar("T")
Progress = Callable[[str], None]

STOP_SECONDS = 20
PROGRESS_SECONDS = 20
LOG_BYTES = 20 * 2**20
# The child reports to the warden itself, through its standard input, so it is never running and unknown.
REPORT_AND_RUN = '(echo "$$ $0" >&0); exec "$@" </dev/null'


@dataclass(frozen=True)
class Command:
    """`env` is all that the child sees, beside PATH. `name` also names its log."""

    name: str
    argv: Sequence[str | Path]
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: Path | None = None
    user: pwd.struct_passwd | None = None
    pass_fds: Sequence[int] = ()
    umask: int = 0o077
    stop_signal: signal.Signals = signal.SIGTERM


class Process:
    def __init__(self, command: Command, log: Path, warden_pipe: int) -> None:
        self.command = command
        self.log = log
        self._warden_pipe = warden_pipe
        self._stopped = False
        self._mutex = threading.Lock()
        if log.exists() and log.stat().st_size > LOG_BYTES:
            log.replace(log.with_suffix(".log.1"))
        with open(log, "ab", opener=open_private) as output:
            self._log_start = self._log_seen = output.tell()
            self._child = subprocess.Popen(
                ["/bin/sh", "-c", REPORT_AND_RUN, str(command.stop_signal.value), *command.argv],
                stdin=warden_pipe,
                stdout=output,
                stderr=output,
                env={"PATH": os.environ.get("PATH", os.defpath), **command.env},
                cwd=command.cwd,
                user=command.user.pw_uid if command.user else None,
                group=command.user.pw_gid if command.user else None,
                extra_groups=[] if command.user else None,
                pass_fds=command.pass_fds,
                umask=command.umask,
                start_new_session=True,  # Ctrl-C reaches only the launcher, which stops things in order
            )
        self.pid = self._child.pid

    def exit_code(self) -> int | None:
        return self._child.poll()

    def fate(self) -> str:
        code = self._child.returncode
        ending = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
        return f"{self.command.name} {ending}"

    def failure(self, what: str) -> Halt:
        """An error that quotes the end of this run's log."""
        lines = map(log_lines.readable, self._read_log(self._log_start)[0][-12:])
        return Halt("\n  ".join([f"{what}. Its log is {self.log}", *lines]))

    def new_lines(self) -> list[str]:
        """What it has logged since the last call; of a flood, only the end."""
        lines, self._log_seen = self._read_log(self._log_seen)
        return lines

    def _read_log(self, start: int) -> tuple[list[str], int]:
        with suppress(FileNotFoundError), self.log.open("rb") as log:
            log.seek(max(start, self.log.stat().st_size - 2**16))
            return log.read().decode(errors="replace").splitlines(), log.tell()
        return [], start

    def stop(self, *, kill: bool = False) -> None:
        """Returns when the process and its descendants are gone."""
        with self._mutex:
            if self._stopped:
                return
            if not kill:
                self._child.send_signal(self.command.stop_signal)
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(STOP_SECONDS)
            self._kill_family()
            self._stopped = True
            with suppress(BrokenPipeError):
                os.write(self._warden_pipe, f"{self.pid} 0\n".encode())

    def _kill_family(self) -> None:
        descendants = []  # PostgreSQL's leave the process group
        if self.exit_code() is None:
            with suppress(psutil.NoSuchProcess):
                descendants = psutil.Process(self.pid).children(recursive=True)
        warden.signal_group(self.pid, signal.SIGKILL)
        self._child.wait()
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
                while descendant.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)


class Processes:
    """Owns the children and threads of one launcher. Leaving the block ends them all, and removes the env file."""

    def __init__(self, home: Home, progress: Progress) -> None:
        self.progress = progress
        self._home = home
        self._children: list[Process] = []
        self._closing = threading.Event()
        self._mutex = threading.Lock()
        self._threads = ThreadPoolExecutor(max_workers=64, thread_name_prefix="launcher")

    def __enter__(self) -> Self:
        # The warden keeps this lock, so a start after kill -9 waits until the old servers are gone.
        with (self._home.path / "warden.lock").open("a") as lock:
            self.wait_for(lambda: try_lock(lock.fileno()), "Waiting for the last run's servers to stop")
            self._home.env_file.unlink(missing_ok=True)
            reading, self._warden_pipe = os.pipe()
            self._warden = subprocess.Popen(
                [sys.executable, "-I", "-S", warden.__file__, self._home.env_file],
                stdin=reading,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            os.close(reading)
        return self

    def __exit__(self, *_: object) -> None:
        self.stop_starting()
        try:
            self.side_by_side([child.stop for child in self._children])
            self._threads.shutdown()
        finally:
            os.close(self._warden_pipe)
            self._warden.wait()

    @property
    def closing(self) -> bool:
        return self._closing.is_set()

    def stop_starting(self) -> None:
        """From now on, starting or waiting for anything raises `Halt`."""
        with self._mutex:
            self._closing.set()

    def start(self, command: Command) -> Process:
        with self._mutex:
            self._check_open()
            child = Process(command, self._home.log(command.name), self._warden_pipe)
            self._children.append(child)
            return child

    def stop(self, child: Process, *, kill: bool = False) -> None:
        child.stop(kill=kill)
        with self._mutex:
            self._children = [other for other in self._children if other is not child]

    def run(self, command: Command, doing: str | None = None) -> None:
        """Runs a command to its end, and raises `Halt` if it fails."""
        child = self.start(command)
        self.wait_for(lambda: child.exit_code() is not None, doing)
        self.stop(child)
        if child.exit_code():
            raise child.failure(child.fate())

    def wait_for(self, done: Callable[[], bool], doing: str | None = None) -> None:
        """Polls, and says now and then that it is still `doing` something. Raises when the launcher stops."""
        started = reported = time.monotonic()
        while not done():
            self._closing.wait(0.05)
            self._check_open()
            if doing and time.monotonic() - reported >= PROGRESS_SECONDS:
                reported = time.monotonic()
                self.progress(f"{doing} ({reported - started:.0f} s so far)")

    def background(self, task: Callable[[], T]) -> Future[T]:
        return self._threads.submit(task)

    def side_by_side(self, tasks: Iterable[Callable[[], object]]) -> None:
        """Raises the first failure at once; the other tasks end when the launcher does."""
        for finished in as_completed([self.background(task) for task in tasks]):
            finished.result()

    def _check_open(self) -> None:
        if self.closing:
            raise Halt("The launcher is stopping.")
