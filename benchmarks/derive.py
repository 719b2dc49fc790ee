"""What derivation costs ingest, how fast it runs, and how often habits are right.

ingest: a backlog as in `backlog.py`, through two workers: plain and without the derive role, and then with 5%
preference events and the role running. The role gives way to a burst, so the time that it needs afterwards is shown
too, and so is a run in which it may not give way.
rate: a queue of preference events is stored, and then one derive process works it off. The stored result is checked
against a fold of the events.
habits: generated histories, as `tests/derive/histories.py` describes them.
"""

import argparse
import random
import time
from datetime import timedelta
from functools import partial

import psutil

from benchmarks.backlog import TENANT, Backlog
from benchmarks.harness import hardware
from benchmarks.ingest import wait_for_members
from lorelog_sinks.knowledge.reader import Knowledge
from lorelog_sinks.postgres.filters import EVERYTHING
from lorelog_sinks.postgres.people import find_person
from lorelog_sinks.postgres.tenants import require_tenant
from tests.derive.events import RULES
from tests.derive.histories import PLANTS, STYLES, habits_of, is_found, planted_history, random_history
from tests.support.deployment import deployment
from tests.support.servers import shared_servers
from tests.support.waiting import eventually

CATEGORIES = ("report_format", "language", "contact_channel")
QUEUED = "select count(*) from pending where stage = 'derive'"


def preferences(event, rng, share=1, shuffled=False):
    """One in five is stated, and the rest are signals."""
    if rng.random() >= share:
        return
    said = {"category": rng.choice(CATEGORIES), "value": rng.choices(("Excel", "dashboard", "PDF"), (8, 1, 1))[0]}
    signal = rng.random() < 0.8
    event["action_type"] = "preference_signal" if signal else "preference"
    event["metadata"] = said | {"accepted": rng.random() < 0.8} if signal else said
    if shuffled:
        event["timestamp"] -= timedelta(days=rng.uniform(0, 30))


def ingest(servers, options):
    plain = timed_ingest(servers, options, None)
    print(f"ingest, plain: {plain[0]:,.0f} events/s", flush=True)
    for name, settings in ("(target: under 10%)", {}), ("if derive may not give way", {"derive_patience": 0.001}):
        rate, after = timed_ingest(servers, options, settings)
        print(f"with 5% preference events: {rate:,.0f} events/s, a loss of {1 - rate / plain[0]:.1%} {name}; "
              f"all derived {after:.1f} s later", flush=True)  # fmt: skip


def timed_ingest(servers, options, derive):
    with deployment(servers, vectors=False) as running:
        running.tenant(TENANT)
        roles = ["ingest", "ingest", "notify"] + ["derive"] * (derive is not None)
        started = [running.start(role, wait=False, **derive or {}) for role in roles]
        eventually(lambda: all(role.is_ready() for role in started))
        wait_for_members(running, running.settings.kafka_group, 2)
        backlog = Backlog(running, shape=None if derive is None else partial(preferences, share=0.05))
        for count in options.events // 10, options.events:  # The first warms up.
            rate = backlog.time(count, [], lambda: announced_rows(running)).events_per_second
            after = drain(running)
        backlog.check()
        return rate, after


def announced_rows(running):
    """Derived changes are announced too, so the number of notices does not show the end."""
    return running.value("select case when exists (select from outbox) then 0 else sum(actions) end from users") or 0


def drain(running):
    start = time.monotonic()
    eventually(lambda: not running.value(f"select exists ({QUEUED.replace('count(*)', '')})"), 1800, 0.1)
    return time.monotonic() - start


def rate(servers, options):
    cases = {
        "10,000 users": (10_000, False, options.queue),
        "10,000 users, in no order of time": (10_000, True, options.queue),
        "one user, in no order of time": (1, True, options.queue // 2),
    }
    for name, (users, shuffled, count) in cases.items():
        with deployment(servers, vectors=False) as running:
            running.tenant(TENANT)
            running.start("ingest", "notify")
            Backlog(running, users=users, shape=partial(preferences, shuffled=shuffled)).time(count, [])
            process = psutil.Process(running.start("derive").process.pid)
            before, queued = sum(process.cpu_times()[:2]), running.value(QUEUED)
            seconds = drain(running)
            spent = (sum(process.cpu_times()[:2]) - before) / max(queued, 1) * 1e6
            running.call(check(running.database, min(users, 100)))
            print(f"derivation, {name}: {queued / seconds:,.0f} events/s (target 2,000), "
                  f"{spent:.0f} µs of the role's CPU each", flush=True)  # fmt: skip


async def check(database, users):
    async with database.writer() as db:
        tenant = await require_tenant(db, TENANT)
    async with database.reader(tenant.id, snapshot=True) as db:
        for number in range(users):
            known = Knowledge(db, tenant, await find_person(db, tenant.id, f"u{number}"), EVERYTHING, RULES)
            expected = {v.category: v for v in await known.preference_history() if v.valid_until is None}
            assert {version.category: version for version in await known.preferences()} == expected


def habits(_, options):
    rng, count = random.Random(options.seed), options.histories
    for plant in PLANTS:
        found = sum(is_found(planted_history(rng, plant)) for _ in range(count))
        print(f"planted habits found, {plant}: {found / count:.1%} (target 95%)", flush=True)
    for style in STYLES:
        false = sum(bool(habits_of(random_history(rng, style))) for _ in range(count))
        print(f"random users with a habit, {style}: {false / count:.2%} (target: at most 1%)", flush=True)


def main():
    parts = {"ingest": ingest, "rate": rate, "habits": habits}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--queue", type=int, default=60_000)
    parser.add_argument("--histories", type=int, default=2000, help="of each kind")
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    print(hardware(), flush=True)
    with shared_servers() as servers:
        for name in options.only:
            parts[name](servers, options)


if __name__ == "__main__":
    main()
