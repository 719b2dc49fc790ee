"""The folder that holds one installation: its data, logs, ports and credentials."""

import fcntl
import json
import os
import random
import secrets
import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lorelog_schemas.errors import Halt

HOST = "127.0.0.1"
# Above this range the kernel hands ports to clients, so a readiness poll could take the port that it polls.
PORTS = range(10000, 32768)


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.env_file = self.path / "env"
        self._state_file = self.path / "state.json"
        self._state: dict[str, Any] = {}
        self._ports: dict[str, int] = {}
        self._mutex = threading.RLock()

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Makes this process the only launcher in the folder."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = (self.path / "launcher.lock").open("a+")
        except OSError as error:
            raise Halt(f"Cannot write to {self.path}: {error.strerror}. Set LORELOG_HOME to another folder.") from None
        with lock:
            if not try_lock(lock.fileno()):
                lock.seek(0)
                raise Halt(
                    f"Lorelog is already running in {self.path} (process {lock.read()}). "
                    "Stop it first, or set LORELOG_HOME to another folder."
                )
            lock.truncate(0)
            print(os.getpid(), end="", file=lock, flush=True)
            if self._state_file.exists():
                self._state = json.loads(self._state_file.read_bytes())
            yield

    def folder(self, name: str) -> Path:
        (self.path / name).mkdir(mode=0o700, exist_ok=True)
        return self.path / name

    def log(self, name: str) -> Path:
        return self.folder("logs") / f"{name}.log"

    def recall(self, name: str) -> Any:
        return self._state.get(name)

    def remember(self, name: str, value: object) -> None:
        with self._mutex:
            if self._state.get(name) != value:
                self._state[name] = value
                write_private(self._state_file, json.dumps(self._state, indent=2, sort_keys=True))

    def secret(self, name: str) -> str:
        """A credential that is generated once and then kept."""
        with self._mutex:
            secret: str = self.recall(f"secret.{name}") or secrets.token_hex(16)
            self.remember(f"secret.{name}", secret)
            return secret

    def port(self, name: str) -> int:
        """A free port: the one used last time if possible, so that running clients can go on."""
        with self._mutex:
            if name not in self._ports:
                port = self.recall(f"port.{name}")
                while port is None or not is_free(port):
                    port = random.choice([*set(PORTS).difference(self._state.values())])
                self._ports[name] = port
                self.remember(f"port.{name}", port)
            return self._ports[name]


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def open_private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)


def write_private(path: Path, text: str) -> Path:
    """Replaces the file in one step, so that nobody ever reads half of it."""
    draft = path.with_name(f"{path.name}.new")
    draft.unlink(missing_ok=True)
    with open(draft, "x", encoding="utf-8", opener=open_private) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    return draft.replace(path)


def assignments(values: Mapping[str, object]) -> str:
    """`name=value` lines, as env files, Java and PostgreSQL read them."""
    return "".join(f"{name}={value}\n" for name, value in values.items())
