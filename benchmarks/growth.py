"""Ingest as the database grows, and under lopsided traffic.

One installation takes one backlog after another, timed as `backlog.py` describes, with reads through HTTP after the
first and the last. Then fresh installations take backlogs of other shapes, beside the usual one.
"""

import argparse
from datetime import timedelta

import httpx

from benchmarks.backlog import TENANT, Backlog
from benchmarks.harness import hardware, latencies, peak_megabytes, summary
from benchmarks.ingest import start_pipeline
from tests.support.deployment import deployment
from tests.support.servers import shared_servers

TENANTS = 1000
UNKEYED = "records without keys"


def one_busy_user(event, rng):
    if rng.random() < 0.5:
        event["user_id"] = "u0"


def many_tenants(event, _):
    event["tenant_id"] = f"t{int(event['user_id'][1:]) % TENANTS}"


def ten_years(event, rng):
    event["timestamp"] -= timedelta(days=rng.randrange(3650))


def other_spellings(event, _):
    event["timestamp"] = int(event["timestamp"].timestamp() * 1000)
    event |= event.pop("metadata")


SHAPES = {
    "the usual": None,
    "one user with half of all traffic": one_busy_user,
    f"{TENANTS:,} tenants": many_tenants,
    "ten years, shuffled": ten_years,
    "epoch milliseconds and unknown fields": other_spellings,
    UNKEYED: None,
}


def grow(servers, events, steps):
    with deployment(servers) as running:
        key = running.cli_json("tenant", "create", TENANT)["api_key"]
        pids, backlog, speeds = start_pipeline(running), Backlog(running), []
        for step in range(1, steps + 1):
            speeds.append(backlog.time(events, pids).events_per_second)
            print(
                f"{step * events:>12,} events: {speeds[-1]:,.0f}/s, peak MB {list(map(peak_megabytes, pids))}",
                flush=True,
            )
            if step in (1, steps):
                time_reads(running, key)
        assert running.value("select sum(amount) from user_actions") == backlog.total
        print(f"last / first: {speeds[-1] / speeds[0]:.2f} (target 0.70)")


def time_reads(running, key):
    api = running.start("api")
    url = api.log.partition("the API is at ")[2].partition('"')[0]
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}) as http:
        for path in "/v1/actions", "/v1/profile":
            spent = latencies(
                lambda n, path=path: http.get(path, params={"user_id": f"u{n}"}).raise_for_status(), range(600)
            )
            print(f"{'':14}{path}: {summary(spent[100:])}")
    api.stop()


def reshape(servers, events, name, purpose=""):
    with deployment(servers, vectors=False) as running:
        running.tenant(TENANT)
        running.rows(
            f"insert into tenants (name, timezone) select 't' || n, 'UTC' from generate_series(0, {TENANTS}) n"
        )
        pids, backlog = start_pipeline(running), Backlog(running, shape=SHAPES[name], keyed=name != UNKEYED)
        backlog.time(events // 5, pids)
        print(f"{purpose}{name}: {backlog.time(events, pids).events_per_second:,.0f} events/s", flush=True)
        backlog.check()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000, help="in each backlog")
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--only", choices=["growth", "shapes"])
    options = parser.parse_args()
    print(hardware())
    with shared_servers() as servers:
        reshape(servers, options.events // 2, "the usual", "to warm the servers, ")
        if options.only != "shapes":
            grow(servers, options.events, options.steps)
        for name in SHAPES if options.only != "growth" else ():
            reshape(servers, options.events // 2, name)


if __name__ == "__main__":
    main()
