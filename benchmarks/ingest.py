"""From a Kafka backlog to committed rows and delivered notifications, beside peers on the same servers.

Each contender gets a new database and new topics, warms up on a fifth of the events, and is then timed as
`backlog.py` describes. Contenders take turns, and a figure is the median of the rounds, because the machine's speed
drifts and the first run finds the servers cold. A peer counts with its best tuning. Start-up is reported apart.
Flink needs `java` and `mvn` on the PATH.
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil
from confluent_kafka import KafkaException

from benchmarks.backlog import TENANT, Backlog
from benchmarks.harness import hardware, peak_megabytes
from benchmarks.peers import bare_loop
from benchmarks.peers.install import peer_jars, peer_python
from tests.support.deployment import ROOT, deployment
from tests.support.servers import shared_servers
from tests.support.waiting import eventually

PEERS = Path(__file__).with_name("peers")
FLINK_JARS = (
    "org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2",
    "org.apache.flink:flink-connector-jdbc-core:4.1.0-2.2",
    "org.apache.flink:flink-connector-jdbc-postgres:4.1.0-2.2",
    "org.postgresql:postgresql:42.7.15",
    "io.openlineage:openlineage-sql-java:1.32.0",
    "io.openlineage:openlineage-java:1.32.0",
)


def lorelog(servers, options, background=()):
    with deployment(servers, vectors=True) as running:
        running.tenant(TENANT)
        start = time.monotonic()
        return measure(running, start_pipeline(running, options.workers, background), options.events, options, start)


def start_pipeline(running, workers=2, background=()):
    """Returns the processes' ids, once the workers share the partitions."""
    roles = [running.start(role) for role in ["ingest"] * workers + ["notify", *background]]
    wait_for_members(running, running.settings.kafka_group, workers)
    return [role.process.pid for role in roles]


def peer(servers, options, program, processes, events, environment=None, **tuning):
    with deployment(servers, vectors=False) as running, ExitStack() as stack:
        running.call(create_peer_table(running.database))
        variables, start = running.environment(**tuning) | (environment or {}), time.monotonic()
        log = stack.enter_context((running.folder / "peer.log").open("wb"))
        started = [psutil.Popen(program, env=variables, cwd=ROOT, stdout=log, stderr=log) for _ in range(processes)]
        stack.callback(end, started)
        if processes > 1:
            wait_for_members(running, f"{running.settings.kafka_group}-peer", processes)
        return measure(running, [process.pid for process in started], events, options, start, "peer_actions")


def plain_faust(servers, options):
    # A tenth of the events, or it would take five minutes.
    return peer(servers, options, [sys.executable, "-m", "benchmarks.peers.plain_faust"], 2, options.events // 10)


def quix(servers, options, seconds):
    program = [peer_python("quix", "quixstreams[postgresql]==3.28.1"), "-P", PEERS / "quix.py"]
    return peer(servers, options, program, 2, options.events, peer_batch=seconds)


def flink(servers, options, tuning):
    python, jars = peer_python("flink", "apache-flink==2.2.1", "setuptools<80"), peer_jars("flink-jars", *FLINK_JARS)
    java = {"JVM_ARGS": "-XX:+UseParallelGC", "PATH": f"{python.parent}:{psutil.Process().environ()['PATH']}"}
    parallelism, rows = tuning.split("x")
    tuned = {"peer_jars": jars, "peer_parallelism": parallelism, "peer_batch": rows}
    return peer(servers, options, [python, "-P", PEERS / "flink.py"], 1, options.events, java, **tuned)


def limit(servers, options):
    with deployment(servers, vectors=False) as running:
        running.tenant(TENANT)
        backlog = Backlog(running)
        speed = bare_loop.events_per_second(running, list(backlog.messages(options.events)))
        assert running.value("select count(*) from user_actions") == backlog.count
    print(f"  {speed:,.0f} events/s")
    return speed


CONTENDERS = {
    "lorelog": lorelog,
    "lorelog+index": partial(lorelog, background=["index"]),
    "faust": plain_faust,
    "quix": quix,
    "flink": flink,
    "limit": limit,
}
TARGETS = {"faust": 20, "quix": 2, "flink": 2, "limit": 0.5}


def measure(running, pids, events, options, started_at, table="user_actions"):
    # Lorelog notifies after it commits, so its notifications prove its rows.
    stored = None if table == "user_actions" else partial(running.value, f"select count(*) from {table}")
    backlog = Backlog(running, keyed=not options.unkeyed)
    backlog.time(100, pids, stored)
    start_up = time.monotonic() - started_at
    backlog.time(events // 5, pids, stored)
    timing = backlog.time(events, pids, stored)
    memory = [sum(peak_megabytes(p.pid) for p in family(psutil.Process(pid))) for pid in pids]
    backlog.check(table)
    print(
        f"  {timing.events_per_second:,.0f} events/s; by process, CPU µs an event {timing.cpu_microseconds} and peak "
        f"MB {memory}; machine {timing.idle:.0%} idle; start-up {start_up:.0f} s",
        flush=True,
    )
    return timing.events_per_second


def wait_for_members(running, group, count):
    def stable():
        with suppress(KafkaException):
            found = running.kafka.admin.describe_consumer_groups([group])[group].result()
            return len(found.members) == count and found.state.name == "STABLE"

    eventually(stable, pause=0.5)


async def create_peer_table(database):
    async with database.session("database_owner_url") as db:
        await db.execute((PEERS / "table.sql").read_text() + "grant select on peer_actions to public")


def family(process):
    return [process, *process.children(recursive=True)]


def end(processes):
    for member in [member for process in processes for member in family(process)]:
        member.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", metavar="CONTENDER", help=f"of {', '.join(CONTENDERS)}")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--unkeyed", action="store_true", help="publish without keys")
    parser.add_argument("--quix", nargs="+", default=["1"], help="commit intervals to try, in seconds")
    parser.add_argument("--flink", nargs="+", default=["2x50000"], help="PARALLELISMxROWS to try")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(hardware())
    runs, speeds = defaultdict(list), defaultdict(float)
    with shared_servers() as servers:
        for name in (options.contenders or ["lorelog", "lorelog+index", "faust"]) * options.rounds:
            for tuning in [(tuning,) for tuning in getattr(options, name, ())] or [()]:
                print(name, *tuning, flush=True)
                runs[name, tuning].append(CONTENDERS[name](servers, options, *tuning))
    for (name, tuning), found in runs.items():
        print(name, *tuning, f"median {statistics.median(found):,.0f}, from {min(found):,.0f} to {max(found):,.0f}")
        speeds[name] = max(speeds[name], statistics.median(found))
    for name in TARGETS.keys() & speeds.keys() if "lorelog" in speeds else ():
        print(f"lorelog / {name}: {speeds['lorelog'] / speeds[name]:.2f} (target {TARGETS[name]})")


if __name__ == "__main__":
    main()
