"""Every server and role, with a supervisor that starts again whatever ends."""

import random
import threading
import time
from contextlib import contextmanager

from lorelog_cli.launcher.home import HOST, is_free
from tests.chaos.load import TENANTS, Load
from tests.support.deployment import deployment
from tests.support.servers import private_servers
from tests.support.waiting import eventually

SEATS = ("ingest-1", "ingest-2", "ingest-3", "notify-1", "notify-2", "index-1", "derive-1", "api-1")
ACTIVITY = """select application_name, state, wait_event, pg_blocking_pids(pid), pid, (now() - state_change)::text,
left(query, 60) from pg_stat_activity where datname = current_database() and state <> 'idle'"""


class System:
    def __init__(self, servers, running, seed, buggy):
        self.servers, self.deployment, self.rng = servers, running, random.Random(seed)
        self.buggy = buggy
        self.unexpected_exits = []
        self.roles = {}
        self._timers = []
        keys = {tenant: running.cli_json("tenant", "create", tenant)["api_key"] for tenant in TENANTS}
        self.load = Load(running, seed, keys)
        self._revive()
        self._wait_until_ready()

    def pick(self, role):
        return self.rng.choice([seat for seat in sorted(self.roles) if seat.startswith(role)])

    def kill(self, seat):
        self.roles.pop(seat).kill()

    def later(self, seconds, action):
        """Further faults strike meanwhile."""
        self._timers.append(timer := threading.Timer(seconds, action))
        timer.start()

    def inject(self, fault):
        self.load.assert_alive()
        fault(self)
        self._revive()
        time.sleep(self.rng.uniform(0.2, 2))
        # Faults overlap, but a pipeline that never gets going again would be spared the later ones.
        if self.rng.random() < 0.4:
            before = self._progress()
            eventually(lambda: self._revive() or self._progress() > before, 180, 0.3)

    def calm_down(self):
        for timer in self._timers:
            timer.join()
        self._wait_until_ready()
        self.load.stop()
        self.deployment.ingested()

    def time_failover(self):
        """Seconds from killing a worker until a new record in every partition is stored, with no worker restarted."""
        self._wait_until_ready()
        self.deployment.ingested()
        partitions = self.deployment.kafka.partitions(self.deployment.settings.events_topic)
        start = time.monotonic()
        self.kill(self.pick("ingest"))
        for partition in partitions:
            self.load.send(1, partition=partition)
        self.load.flush()
        self.deployment.ingested()
        return time.monotonic() - start

    def describe(self):
        """What helps to explain a run that got stuck."""
        activity = self.deployment.rows(ACTIVITY, superuser=True)
        logs = [f"--- {seat}\n" + "\n".join(role.log.splitlines()[-12:]) for seat, role in self.roles.items()]
        offsets = self.deployment.cli("offsets", "show", check=False)
        return "\n".join(map(str, [offsets.stdout, offsets.stderr, *activity, *self.unexpected_exits, *logs]))

    def _progress(self):
        return self.deployment.value("select coalesce(sum(next), 0) from checkpoints")

    def _wait_until_ready(self):
        def ready():
            self._revive()
            return all(role.process.poll() is None and role.is_ready() for role in self.roles.values())

        eventually(ready, 180, 0.5)

    def _revive(self):
        for seat in SEATS:
            if seat in self.roles and self.roles[seat].process.poll() is not None:
                self.unexpected_exits.append(f"{seat}: {self.roles.pop(seat).log.splitlines()[-1:]}")
            if seat not in self.roles:
                role = seat.partition("-")[0]
                program = "tests.chaos.planted_bug" if self.buggy and role == "ingest" else "lorelog_cli"
                self.roles[seat] = self.deployment.start(role, wait=False, program=("-m", program))


@contextmanager
def system(seed, *, buggy=False):
    with private_servers() as servers:
        port = next(port for port in random.sample(range(20_000, 32_000), 100) if is_free(port))
        settings = {"index_interval": 2, "api_port": port, "api_url": f"http://{HOST}:{port}"}
        with deployment(servers, checkpoint_interval=5, **settings) as running:
            made = System(servers, running, seed, buggy)
            made.load.start()
            try:
                yield made
            except Exception:
                print(made.describe())
                raise
