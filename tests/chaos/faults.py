"""The faults. Each takes the `System`."""

import random
import signal
from functools import partial

from confluent_kafka.admin import NewPartitions

MOST_PARTITIONS = 12
# Waits for a batch to reach its last statement or its commit, so that the worker cannot tell how it ended.
CUT = """do $$ begin
    for attempt in 1..2000 loop
        perform pg_stat_clear_snapshot();
        perform pg_terminate_backend(pid) from pg_stat_activity
        where application_name = 'lorelog ingest' and backend_xid is not null and query ~ '^(commit|with moved)';
        exit when found;
        perform pg_sleep(0.001);
    end loop;
end $$"""


def kill(role, system):
    system.kill(system.pick(role))


def freeze(role, system):
    """For longer than the session time-out, so that the group rebalances without it."""
    process = system.roles[system.pick(role)].process
    process.send_signal(signal.SIGSTOP)
    system.later(system.rng.uniform(8, 14), partial(process.send_signal, signal.SIGCONT))


def restart(server, system):
    system.servers.stop(server, kill=system.rng.random() < 0.7)
    system.servers.start(server)


def cut_commit(system):
    system.deployment.rows(CUT, superuser=True)


def cut_connections(system):
    ours = "application_name ~ '^lorelog (?!test|superuser)' and datname = current_database()"
    system.deployment.rows(f"select pg_terminate_backend(pid) from pg_stat_activity where {ours}", superuser=True)


def add_partition(system):
    kafka, topic = system.deployment.kafka, system.deployment.settings.events_topic
    if (count := len(kafka.partitions(topic))) < MOST_PARTITIONS:
        kafka.admin.create_partitions([NewPartitions(topic, count + 1)])[topic].result()


KINDS = {
    **{f"kill {role}": partial(kill, role) for role in ("ingest", "notify", "index", "derive", "api")},
    **{f"freeze {role}": partial(freeze, role) for role in ("ingest", "notify")},
    **{f"restart {name}": partial(restart, name) for name in ("kafka", "postgres", "weaviate", "opa", "redis")},
    "cut a commit": cut_commit,
    "cut all connections": cut_connections,
    "add a partition": add_partition,
}
WEIGHTS = {"kill ingest": 8, "cut a commit": 12, "kill notify": 5, "cut all connections": 4, "freeze ingest": 3}


def schedule(seed, count):
    """Each kind once, and the rest by weight."""
    rng = random.Random(seed)
    names = [
        *KINDS,
        *rng.choices(list(KINDS), [WEIGHTS.get(name, 1.5) for name in KINDS], k=max(count - len(KINDS), 0)),
    ]
    rng.shuffle(names)
    return names
