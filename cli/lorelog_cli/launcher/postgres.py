"""PostgreSQL with pgvector, from conda-forge."""

import os
import pwd
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import psutil

from lorelog_cli.launcher.cache import Cache
from lorelog_cli.launcher.databases import URL_VARIABLES, Databases
from lorelog_cli.launcher.home import HOST, Home, write_private
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service, Site
from lorelog_schemas.errors import Halt

DATABASE = "lorelog"
SETTINGS = {
    "max_connections": 300,
    "max_wal_size": "8GB",
    "jit": "off",
    "timezone": "UTC",
    # Statements and error details can quote what users wrote.
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
}


def programs(cache: Cache) -> Path:
    return cache.conda("postgresql-18.6", "postgresql ==18.6", "pgvector ==0.8.1") / "bin"


def shared_buffers() -> str:
    return f"{min(1024, psutil.virtual_memory().total // 8 // 2**20)}MB"


def databases(site: Site) -> Databases:
    return databases_at(site.home, f"{HOST}:{site.home.port('postgres')}", programs(site.cache) / "psql")


def databases_at(home: Home, address: str, psql: Path) -> Databases:
    passwords = {role: home.secret(f"postgres-{role}") for role in URL_VARIABLES}
    return Databases(psql, f"postgresql://postgres:{home.secret('postgres')}@{address}/postgres", passwords)


def prepare(site: Site) -> Service:
    binaries, folder, port = programs(site.cache), site.home.folder("postgres"), site.home.port("postgres")
    base, seen_as = _command_base(site, binaries, folder)
    if not (folder / "data").exists():
        _initialise(site, binaries, folder, base, seen_as)
    settings = {
        **SETTINGS,
        "listen_addresses": HOST,
        "port": port,
        "unix_socket_directories": "",  # a socket's path has a short limit
        "shared_buffers": shared_buffers(),
    }
    options = [f"--{name}={value}" for name, value in settings.items()]
    is_ready = [str(binaries / "pg_isready"), "--quiet", f"--host={HOST}", f"--port={port}", "--username=postgres"]
    return Service(
        replace(base, argv=[binaries / "postgres", "-D", seen_as / "data", *options]),
        lambda: subprocess.run(is_ready, env={}).returncode == 0,
        databases(site).variables(DATABASE),
    )


def _command_base(site: Site, binaries: Path, folder: Path) -> tuple[Command, Path]:
    """How PostgreSQL's programs are run, and the path by which they reach `folder`."""
    # SIGTERM would wait for every client to leave.
    base = Command("postgres", [], cwd=Path("/"), stop_signal=signal.SIGINT)
    if os.geteuid() != 0:
        return base, folder
    user = pwd.getpwnam("nobody")  # PostgreSQL refuses to run as root
    if closed := [parent for parent in binaries.resolve().parents if not parent.stat().st_mode & 0o001]:
        raise Halt(
            f"Under root PostgreSQL runs as the user nobody, who cannot enter {closed[-1]}. "
            "Set LORELOG_CACHE to a folder that every user can read."
        )
    os.chown(folder, user.pw_uid, user.pw_gid)
    # An open descriptor lets that user into this one folder, however private the folders above it are.
    descriptor = os.open(folder, os.O_RDONLY)
    site.cleanup.callback(os.close, descriptor)
    return replace(base, user=user, pass_fds=[descriptor]), Path(f"/proc/self/fd/{descriptor}")


def _initialise(site: Site, binaries: Path, folder: Path, base: Command, seen_as: Path) -> None:
    shutil.rmtree(folder / "new", ignore_errors=True)
    password = write_private(folder / "password", site.home.secret("postgres"))
    if base.user:
        os.chown(password, base.user.pw_uid, base.user.pw_gid, follow_symlinks=False)
    options = ["--username=postgres", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]
    places = [f"--pgdata={seen_as / 'new'}", f"--pwfile={seen_as / password.name}"]
    site.processes.run(replace(base, argv=[binaries / "initdb", *options, *places]))
    password.unlink()
    (folder / "new").rename(folder / "data")  # so that a half-made cluster is never taken for a whole one
