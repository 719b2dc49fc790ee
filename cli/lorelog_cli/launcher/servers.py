"""Installs and starts Kafka, PostgreSQL, Weaviate, OPA and Redis in one home folder."""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Self

from lorelog_cli.launcher import kafka, opa, postgres
from lorelog_cli.launcher import redis as redis_server
from lorelog_cli.launcher import weaviate as weaviate_server
from lorelog_cli.launcher.cache import Cache
from lorelog_cli.launcher.home import Home
from lorelog_cli.launcher.processes import Processes, Progress
from lorelog_cli.launcher.service import Service, Site


def print_progress(message: str) -> None:
    sys.stderr.write(f"{message}\n")  # one write, so that threads do not mix their lines


@contextmanager
def open_site(home: Path, cache: Path, progress: Progress = print_progress) -> Iterator[Site]:
    """Claims a home. Whatever is started there ends with the block."""
    folder = Home(home)
    with folder.claim(), ExitStack() as cleanup, Processes(folder, progress) as processes:
        yield Site(folder, Cache(cache, processes), processes, cleanup)


class Servers:
    """Entering returns once every server is ready; leaving stops them and keeps their data.

    The servers are named `kafka`, `postgres`, `weaviate`, `opa` and `redis`. `only` picks any of them, in place of
    the two switches. `policy` is a folder of Rego to serve in place of Lorelog's own.
    """

    def __init__(
        self,
        home: Path,
        cache: Path,
        *,
        weaviate: bool = True,
        redis: bool = False,
        only: Collection[str] | None = None,
        policy: Path | None = None,
        progress: Progress = print_progress,
    ) -> None:
        recipes: dict[str, Callable[[Site], Service]] = {
            "kafka": kafka.prepare,
            "postgres": postgres.prepare,
            "opa": partial(opa.prepare, policy=policy),
            "weaviate": weaviate_server.prepare,
            "redis": redis_server.prepare,
        }
        if only is None:
            only = [name for name in recipes if {"weaviate": weaviate, "redis": redis}.get(name, True)]
        self._recipes = {name: recipes[name] for name in only}
        self._open_site = partial(open_site, home, cache, progress)
        self.services: dict[str, Service] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self.launch(stack.enter_context(self._open_site()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def variables(self) -> dict[str, str]:
        """The `LORELOG_*` settings that reach these servers."""
        variables = {"LORELOG_VECTOR_STORE": "weaviate" if "weaviate" in self._recipes else "pgvector"}
        for name in self._recipes:
            variables |= self.services[name].variables
        return variables

    @property
    def superuser_url(self) -> str:
        return postgres.databases(self.site).superuser_url

    def create_database(self, name: str) -> dict[str, str]:
        """Returns the three URL variables of a new, empty database."""
        return postgres.databases(self.site).create(name)

    def drop_database(self, name: str) -> None:
        postgres.databases(self.site).drop(name)

    def pid(self, name: str) -> int:
        if not (process := self.services[name].process):
            raise LookupError(f"{name} is not running")
        return process.pid

    def stop(self, name: str, kill: bool = False) -> None:
        self.services[name].stop(self.site.processes, kill=kill)

    def start(self, name: str) -> None:
        """Starts a server again, on the same ports, and returns when it is ready."""
        self.stop(name)
        self.services[name].start_and_wait(self.site.processes)

    def launch(self, site: Site, *meanwhile: Callable[[], object]) -> None:
        """In place of entering, for a caller that has opened the site itself. Other work can run side by side."""
        self.site = site
        site.processes.side_by_side([*(partial(self._first_start, name) for name in self._recipes), *meanwhile])

    def _first_start(self, name: str) -> None:
        self.services[name] = self._recipes[name](self.site)
        self.start(name)
        if name == "postgres":
            postgres.databases(self.site).create_roles()
            self.create_database(postgres.DATABASE)
        self.site.processes.progress(f"Started {name}")
