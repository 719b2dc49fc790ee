"""One table with the time of every command, route, SDK call and MCP tool, on a small and on a large memory.

docs/interface-times.md describes the method. The table goes to standard output, and progress to standard error.
"""

import argparse
import os
import statistics
import sys
import time
from contextlib import redirect_stdout
from typing import NamedTuple

from benchmarks.harness import hardware
from benchmarks.interfaces import coverage, rows
from benchmarks.interfaces.memory import memory
from benchmarks.interfaces.stack import Stack
from tests.support.servers import shared_servers

_LABELS = {"command": "`lorelog {}`", "SDK": "`{}`", "route": "`{}`", "MCP": "MCP `{}`"}


class Timing(NamedTuple):
    milliseconds: float
    route: str | None  # if it made exactly one request
    route_milliseconds: float


def time_once(m, row):
    m.responses.clear()
    with m.afterwards:
        start = time.perf_counter()
        result = row.action(m)
        spent = (time.perf_counter() - start) * 1000
    assert row.check(result), f"{row.kind} {row.name}: {result}"
    if row.kind not in ("SDK", "route") or len(m.responses) != 1:
        return Timing(spent, None, 0)
    m.results[row.name].append(result)
    (response,) = m.responses
    return Timing(
        spent, f"{response.request.method} {response.request.url.path}", response.elapsed.total_seconds() * 1000
    )


def time_rows(m, some, options):
    timings = {}
    for row in some:
        times = 1 if row.once else options.runs if row.kind == "command" else options.calls
        spent, routes, on_route = zip(*(time_once(m, row) for _ in range(times)), strict=True)
        timings[row] = Timing(statistics.median(spent), routes[0], statistics.median(on_route))
    return timings


def measure(servers, events, options):
    with memory(servers, events) as m:
        timings = time_rows(m, rows.STARTS, options)
        with m.serving():
            timings |= time_rows(m, rows.SERVED, options)
    if missing := coverage.routes_without_row(timing.route for timing in timings.values()):
        sys.exit(f"No row of {rows.__name__} calls {', '.join(missing)}")
    return timings


def figure(milliseconds):
    return f"{milliseconds:,.{1 if milliseconds < 100 else 0}f}"


def cell(row, timing):
    if timing is None:
        return ""
    on_route = f" ({figure(timing.route_milliseconds)})" if row.kind == "SDK" and timing.route else ""
    return figure(timing.milliseconds) + on_route


def print_table(small, large, options):
    print(f"| Call | Its route | {options.small:,} events, ms | {options.large:,} events, ms |\n|---|---|--:|--:|")
    for row in sorted(small, key=lambda row: -large.get(row, small[row]).milliseconds):
        name, comma, case = row.name.partition(",")
        label = _LABELS[row.kind].format(name) + comma + case + (" ¹" if row.once else "")
        route = f"`{small[row].route}`" if row.kind == "SDK" and small[row].route else ""
        print(f"| {label} | {route} | {cell(row, small[row])} | {cell(row, large.get(row))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=50, help="events")
    parser.add_argument("--large", type=int, default=200_000, help="events")
    parser.add_argument("--calls", type=int, default=11, help="of each SDK call, route and tool")
    parser.add_argument("--runs", type=int, default=3, help="of each command")
    parser.add_argument("--no-stacks", action="store_true", help="leave out `up` and `demo`")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    if missing := coverage.without_row():
        sys.exit(f"Add rows to {rows.__name__} for: {', '.join(map(' '.join, missing))}")
    print(hardware(), end="\n\n", flush=True)
    with redirect_stdout(sys.stderr):
        with shared_servers() as servers:
            small, large = (measure(servers, events, options) for events in (options.small, options.large))
        small |= time_rows(Stack(), [] if options.no_stacks else rows.STACKS, options)
    print_table(small, large, options)


if __name__ == "__main__":
    main()
