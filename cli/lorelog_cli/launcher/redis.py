"""Redis, from conda-forge. It is only a cache, so it writes nothing to disk."""

from functools import partial

from lorelog_cli.launcher import probes
from lorelog_cli.launcher.home import HOST, write_private
from lorelog_cli.launcher.processes import Command
from lorelog_cli.launcher.service import Service, Site

VERSION = "8.8.0"
OPTIONS = ("--save", "", "--maxmemory", "256mb", "--maxmemory-policy", "allkeys-lru")
PING = b"PING\r\n"


def prepare(site: Site) -> Service:
    server = site.cache.conda(f"redis-{VERSION}", f"redis-server =={VERSION}") / "bin/redis-server"
    folder, port, password = site.home.folder("redis"), site.home.port("redis"), site.home.secret("redis")
    configuration = write_private(folder / "redis.conf", f"bind {HOST}\nport {port}\nrequirepass {password}\n")
    return Service(
        Command("redis", [server, configuration, *OPTIONS], cwd=folder),
        partial(probes.answers, port, PING),
        client_variables(port, password),
    )


def client_variables(port: int, password: str) -> dict[str, str]:
    return {"LORELOG_REDIS_URL": f"redis://:{password}@{HOST}:{port}/0"}
