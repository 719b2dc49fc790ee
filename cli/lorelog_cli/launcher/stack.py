"""The local servers, migrated, with one child process for each of Lorelog's roles."""

import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal, Self

from lorelog_cli.launcher import environment, probes
from lorelog_cli.launcher.home import assignments, write_private
from lorelog_cli.launcher.processes import Command, Progress
from lorelog_cli.launcher.servers import Servers, open_site, print_progress
from lorelog_cli.launcher.service import Service
from lorelog_cli.launcher.supervisor import Supervisor
from lorelog_cli.roles import ROLES
from lorelog_schemas.errors import Halt
from lorelog_schemas.settings import Section, Settings

VectorStore = Literal["weaviate", "pgvector"]


class StackSettings(Section, frozen=True, kw_only=True):
    vector_store: VectorStore | None = None  # None: the one that this home used last
    policy_dir: str = ""


class Stack:
    """Entering returns once everything is ready and the env file is written; leaving stops it all.

    `variables` is what that file holds. Of `settings`, it uses `home`, `cache` and `variables`.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        vectors: VectorStore | None = None,
        redis: bool = False,
        ingest_workers: int = 1,
        progress: Progress = print_progress,
    ) -> None:
        self._settings = settings
        self._own = settings.section(StackSettings)
        self._vectors = vectors or self._own.vector_store
        self._redis = redis
        self._progress = progress
        self._workers = {role: role for role in ROLES} | {f"ingest-{n}": "ingest" for n in range(2, ingest_workers + 1)}
        self._tuning = environment.tuning(settings.variables)
        self.variables = {name: self._tuning[name] for name in sorted(environment.INSTALLATION & self._tuning.keys())}
        self.roles: dict[str, Service] = {}

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._site = stack.enter_context(open_site(self._settings.home, self._settings.cache, self._progress))
            self._start_servers()
            self._site.processes.run(self._python("migrate", "lorelog_cli", "migrate"), "Still migrating")
            stack.callback(self._stop_roles)  # before the servers, so that they can finish their work
            self._start_roles()
            supervisor = Supervisor(self._site.processes, self.servers.services.values(), self.roles.values())
            self._supervisor = stack.enter_context(supervisor)
            env_file = write_private(self._site.home.env_file, assignments(self.variables))
            stack.callback(env_file.unlink, missing_ok=True)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def wait(self) -> None:
        """Blocks until interrupted."""
        self._supervisor.wait()

    def _start_servers(self) -> None:
        home = self._site.home
        vectors = self._vectors or home.recall("vector_store") or "weaviate"
        policy = Path(self._own.policy_dir) if self._own.policy_dir else None
        self.servers = Servers(
            home.path, self._settings.cache, weaviate=vectors == "weaviate", redis=self._redis, policy=policy
        )
        model = self._python("model", "lorelog_cli.launcher.model")
        self._progress("Preparing the embedding model (the first time, it is downloaded and exported)")
        self.servers.launch(self._site, partial(self._site.processes.run, model, "Still preparing the embedding model"))
        home.remember("vector_store", vectors)
        self.variables |= self.servers.variables

    def _start_roles(self) -> None:
        api_port = self._settings.api_port or self._site.home.port("api")
        if "api" in self._workers:
            self.variables["LORELOG_API_URL"] = f"http://{environment.reachable(self._settings.api_host)}:{api_port}"
        for name, role in self._workers.items():
            host, port = environment.reachable(self._settings.metrics_host), self._site.home.port(f"{name}-metrics")
            self.variables[f"LORELOG_{name.upper().replace('-', '_')}_METRICS_URL"] = f"http://{host}:{port}/metrics"
            env = {"LORELOG_METRICS_PORT": str(port), "LORELOG_API_PORT": str(api_port)}
            ready = partial(probes.http_ok, port, "/readyz", host.strip("[]"))
            self.roles[name] = Service(self._python(name, "lorelog_cli", "run", role, env=env), ready)
        self._site.processes.side_by_side([partial(self._start_role, name) for name in self.roles])

    def _start_role(self, name: str) -> None:
        try:
            self.roles[name].start_and_wait(self._site.processes)
        except Halt:
            # After a change of model, index refuses to run until `reindex`, which needs the rest of the stack.
            if name != "index" or self._site.processes.closing:
                raise
            self._progress("Going on without index, which is not ready: nothing new is embedded until it is")
        else:
            self._progress(f"Started {name}")

    def _stop_roles(self) -> None:
        self._progress("Stopping")
        self._site.processes.stop_starting()
        self._site.processes.side_by_side([partial(role.stop, self._site.processes) for role in self.roles.values()])

    def _python(self, name: str, module: str, *arguments: str, env: Mapping[str, str] | None = None) -> Command:
        folders = {"LORELOG_HOME": str(self._site.home.path), "LORELOG_CACHE": str(self._site.cache.path)}
        variables = {**environment.inherited(os.environ), **self._tuning, **self.variables, **folders, **(env or {})}
        # -P keeps files in the caller's folder from standing in for modules. The umask is for the shared cache.
        return Command(name, [sys.executable, "-P", "-u", "-m", module, *arguments], variables, umask=0o022)
