"""The folder of installed programs, which every installation on the machine shares."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from lorelog_cli.launcher.home import try_lock
from lorelog_cli.launcher.processes import Command, Processes
from lorelog_schemas.errors import Halt

FILES = Path(__file__).with_name("files")


class Cache:
    def __init__(self, path: Path, processes: Processes) -> None:
        self.path = path.absolute()
        self._processes = processes

    def install(self, name: str, build: Callable[[Path, Path], None], note: str = "") -> Path:
        """Calls `build(target, scratch)` unless an earlier call has finished, and returns the target.

        After an interruption the target starts empty again, while scratch keeps its downloads.
        """
        target, scratch = self.path / name, self.path / f"{name}.scratch"
        finished = target / ".installed"
        if finished.exists():
            return target
        try:
            _make_readable_folder(self.path)
            lock = (self.path / f"{name}.lock").open("a")
        except OSError as error:
            raise Halt(f"Cannot write to {self.path}: {error.strerror}. Set LORELOG_CACHE to another folder.") from None
        with lock:
            self._processes.wait_for(lambda: try_lock(lock.fileno()), f"Waiting for another process to install {name}")
            if not finished.exists():
                self._processes.progress(f"Installing {name} into {self.path} (once){note}")
                shutil.rmtree(target, ignore_errors=True)
                _make_readable_folder(target)
                _make_readable_folder(scratch)
                build(target, scratch)
                finished.touch()
                shutil.rmtree(scratch, ignore_errors=True)
                self._processes.progress(f"Installed {name}")
        return target

    def run(self, name: str, argv: Sequence[str | Path], cwd: Path, env: Mapping[str, str] | None = None) -> None:
        """Runs an installer with the user's environment, which holds their mirrors, proxies and certificates."""
        environment = {**os.environ, **(env or {})}
        command = Command(f"install-{name}", argv, environment, cwd, umask=0o022, stop_signal=signal.SIGKILL)
        self._processes.run(command, f"Still installing {name}")

    def conda(self, name: str, *specs: str) -> Path:
        """The prefix that holds these conda-forge packages."""
        script = Path(__file__).with_name("conda.py")

        def build(target: Path, scratch: Path) -> None:
            self.run(name, [sys.executable, "-P", script, target, scratch, *specs], scratch)

        return self.install(name, build)


def on_path(program: str, version_option: str, least: tuple[int, ...]) -> Path | None:
    """The user's own copy of a tool, if it works and is new enough."""
    if not (found := shutil.which(program)):
        return None
    answer = subprocess.run([found, version_option], capture_output=True, text=True, errors="replace", cwd="/")
    version = re.search(r'(?:version "|Maven |version go)(\d+(?:\.\d+)*)', answer.stdout + answer.stderr)
    if answer.returncode or not version or tuple(map(int, version[1].split("."))) < least:
        return None
    return Path(found).absolute()


def _make_readable_folder(path: Path) -> None:
    # Whatever the umask: under root, PostgreSQL's user has to reach its programs.
    for folder in reversed([path, *path.parents]):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
