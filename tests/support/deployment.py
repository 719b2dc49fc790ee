"""One installation of Lorelog on real servers: its own database, topics, group and vector index."""

import asyncio
import itertools
import json
import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import uuid
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from lorelog_schemas.errors import LorelogError, Unavailable
from lorelog_schemas.settings import Settings
from lorelog_sinks.indexes import Indexes
from lorelog_sinks.kafka.topics import create_topics, required_topics
from lorelog_sinks.postgres.database import Database
from lorelog_sinks.postgres.generations import all_generations
from lorelog_sinks.postgres.installation import load_installation, migrate
from lorelog_sinks.postgres.tenants import create_tenant
from lorelog_streams.flush import flush, wait_for_ingest
from lorelog_streams.provision import set_up
from tests.support.kafka import Kafka, produce
from tests.support.servers import CACHE
from tests.support.waiting import eventually

ROOT = Path(__file__).parents[2]
logging.getLogger("aiokafka").setLevel(logging.ERROR)
_numbers = itertools.count(1)


def event(tenant="bank_a", **fields):
    """A valid event with a new id. Pass only what the test is about."""
    defaults = {"event_id": f"e{next(_numbers)}", "tenant_id": tenant, "user_id": "li_na", "action_type": "view"}
    return defaults | {"timestamp": "2026-03-18T10:05:00+08:00"} | fields


class Role:
    """A `lorelog run` process. Its log is a file, so it never blocks on a pipe."""

    def __init__(self, command, environment, log):
        self._log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=output, cwd=ROOT)

    @property
    def log(self):
        return self._log.read_text(errors="replace")

    @cached_property
    def url(self):
        marker = "health checks are at "
        eventually(lambda: marker in self.log or self.assert_alive())
        return self.log.partition(marker)[2].partition("/metrics")[0]

    def assert_alive(self):
        assert self.process.poll() is None, f"it ended with {self.process.returncode}:\n{self.log}"

    def is_ready(self):
        self.assert_alive()
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/readyz", timeout=10):
            return True
        return False

    def metric(self, name, **labels):
        """The sum of the matching samples, or None if there is none."""
        with urllib.request.urlopen(f"{self.url}/metrics", timeout=30) as answer:
            families = list(text_string_to_metric_families(answer.read().decode()))
        values = [s.value for f in families for s in f.samples if s.name == name and labels.items() <= s.labels.items()]
        return sum(values) if values else None

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)


class Deployment:
    """Every method blocks, and may be called from async tests too."""

    def __init__(self, variables, folder, superuser_url):
        self.variables = variables | {"LORELOG_HOME": str(folder), "LORELOG_CACHE": str(CACHE)}
        self.settings = Settings.load(self.variables)
        self.folder = folder
        self.roles = []
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.database = Database(self.settings, "test")  # Use it only inside `call`.
        self._superuser = Database(Settings(database_url=superuser_url), "superuser")

    def call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def environment(self, **settings):
        """For a child process. `index_interval=1` sets LORELOG_INDEX_INTERVAL."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("LORELOG_")}
        return inherited | self.variables | _variables(settings)

    def cli(self, *arguments, check=True, stdin=None, **settings):
        command = [sys.executable, "-m", "lorelog_cli", *map(str, arguments)]
        done = subprocess.run(command, env=self.environment(**settings), input=stdin, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done

    def cli_json(self, *arguments, **options):
        return json.loads(self.cli(*arguments, "--json", **options).stdout)

    def start(self, *roles, wait=True, program=("-m", "lorelog_cli"), **settings):
        """One process that runs these roles, until the deployment ends."""
        log = self.folder / f"{'-'.join(roles)}-{len(self.roles)}.log"
        self.roles.append(role := Role([sys.executable, *program, "run", *roles], self.environment(**settings), log))
        if wait:
            eventually(role.is_ready, 120)
        return role

    def tenant(self, name=None, timezone="UTC", currency=None):
        """Creates one, by default with a new name, and returns the name."""

        async def create():
            async with self.database.writer() as db:
                return await create_tenant(db, name or f"tenant_{next(_numbers)}", timezone, currency)

        return self.call(create()).name

    @cached_property
    def kafka(self):
        return Kafka(self.settings)

    @cached_property
    def _producer(self):
        return self.kafka.producer(linger_ms=1, message_max_bytes=10 << 20, compression_type="lz4")

    def publish(self, records, **options):
        produce(self._producer, self.settings.events_topic, records, **options)

    def ingested(self, records=(), **options):
        """Publishes the records, and waits until ingest has dealt with all that is in the topic."""
        self.publish(records, **options)
        for _ in range(6):
            with suppress(Unavailable):
                return self.call(wait_for_ingest(self.settings, self.database))
            time.sleep(1)
        raise AssertionError("ingest makes no progress:\n" + "\n".join(role.log[-3000:] for role in self.roles))

    def flush(self):
        return self.call(flush(self.settings, self.database)).embedded

    def changes(self, tenant=None):
        """Waits for the outbox to empty, and returns all that has been announced."""
        eventually(lambda: not self.value("select count(*) from outbox"))
        changes = (json.loads(message.value()) for message in self.kafka.messages(self.settings.changes_topic))
        return [change for change in changes if tenant in (None, change["tenant_id"])]

    def rows(self, statement, *arguments, superuser=False):
        """Runs SQL as the writer, or as the superuser for what the service may not do."""

        async def fetch():
            async with (self._superuser if superuser else self.database).writer() as db:
                return await db.fetch(statement, *arguments)

        return self.call(fetch())

    def value(self, statement, *arguments):
        return self.rows(statement, *arguments)[0][0]

    def close(self):
        for role in self.roles:
            role.kill()
        with suppress(LorelogError):
            self.call(self._drop_indexes())
        for database in self.database, self._superuser:
            self.call(database.__aexit__())
        self._loop.call_soon_threadsafe(self._loop.stop)
        if self.settings.kafka_brokers:
            for deleted in self.kafka.admin.delete_topics(
                list(required_topics(self.settings)), request_timeout=5
            ).values():
                deleted.exception()

    async def _drop_indexes(self):
        async with Indexes(self.settings, await load_installation(self.database)) as indexes:
            async with self.database.writer() as db:
                generations = await all_generations(db)
            for generation in generations:
                await indexes.store(generation).drop()


@contextmanager
def deployment(servers, *, vectors=True, migrated=True, other=None, **settings):
    """`servers` supplies PostgreSQL, and all else that `other` (the variables of further servers) does not.

    Without `vectors` there is no vector index, which saves loading the model.
    """
    name = f"test_{uuid.uuid4().hex[:12]}"
    own = {"kafka_group": name} | {f"{kind}_topic": f"{name}_{kind}" for kind in ("events", "changes", "journal")}
    variables = servers.variables | (other or {}) | servers.create_database(name) | _variables(own | settings)
    with tempfile.TemporaryDirectory(prefix="lorelog-test-") as folder:
        made = Deployment(variables, Path(folder), f"{servers.superuser_url.rpartition('/')[0]}/{name}")
        try:
            if migrated and vectors:
                made.call(set_up(made.settings, made.database))
            elif migrated:
                made.call(migrate(made.database))
                made.call(create_topics(made.settings))
            yield made
        finally:
            made.close()
            servers.drop_database(name)


def _variables(settings):
    return {f"LORELOG_{name.upper()}": str(value) for name, value in settings.items()}
