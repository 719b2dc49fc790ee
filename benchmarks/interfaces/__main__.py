"""One table with the time of every command, route, SDK call and MCP tool, on a small and on a large memory.

Each memory is one person's two years, in an installation of its own: purchase orders, one event in fifty with a text,
and some preferences and facts. Only texts are embedded. A figure is the median of `--calls` calls made one at a time
with an admin's key, except that rows marked * run once. Those that destroy something run last. Any failure stops the
run, and so does a command, route, call or tool that has no row.

A command is a whole process, with cached bytecode. A route's time is the part of its SDK call from the request's start
to the response's last byte. Tools are called over HTTP. The slowest rows come first.
"""

import argparse
import os
import pkgutil
import statistics
import sys
import time
from collections import defaultdict
from importlib import import_module
from types import SimpleNamespace

from benchmarks.interfaces import rows
from benchmarks.interfaces.memory import memory
from lorelog.client import Client
from lorelog.tools import TOOLS
from lorelog.transport import call
from lorelog_cli import commands
from lorelog_schemas.settings import Settings
from lorelog_server.app import create_app
from lorelog_sinks.health import Health
from tests.support.waiting import eventually

TABLES = {"SDK": rows.CALLS, "HTTP": rows.ROUTES, "MCP": rows.TOOLS, "command": rows.COMMANDS}


def all_commands():
    for module in pkgutil.iter_modules(commands.__path__):
        name, app = module.name.replace("_", "-"), import_module(f"{commands.__name__}.{module.name}").app
        for command in app.registered_commands:
            yield f"{name} {command.name or command.callback.__name__}" if app.info.help else name


def all_calls():
    named = {name for kind in Client.__mro__ for name, value in vars(kind).items() if isinstance(value, call)}
    return named | {"export"}


def all_routes():
    """Without /mcp, whose rows are those of the tools."""
    routes = create_app(SimpleNamespace(settings=Settings()), Health("api")).routes
    served = {f"{method} {r.path}" for r in routes if r.path != "/mcp" for method in r.methods - {"OPTIONS"}}
    return {route.replace("{name:path}", "main.js") for route in served}


def require_rows(kind, wanted, names):
    if missing := set(wanted) - {name.partition(",")[0] for name in names}:
        sys.exit(f"Add {kind} rows to {rows.__name__} for: {', '.join(sorted(missing))}")


def perform(m, kind, row):
    name = row.name.partition(",")[0]
    if kind == "command":
        return m.command(f"{name} {row.what}")
    return m.tool(name, row.what) if kind == "MCP" else row.what(m)


def time_row(m, kind, row):
    """Yields the kind, the name and the seconds: of the call, and of its route."""
    m.responses.clear()
    start = time.perf_counter()
    result = perform(m, kind, row)
    spent = time.perf_counter() - start
    assert row.check(result), f"{kind} {row.name}: {result}"
    if kind != "HTTP":
        yield kind, row.name, spent
    if kind in ("SDK", "HTTP"):
        m.results[row.name].append(result)
        (response,) = m.responses
        route = f"{response.request.method} {response.request.url.path}{''.join(row.name.partition(',')[1:])}"
        yield "HTTP", route, response.elapsed.total_seconds()


def measure(events, calls):
    samples = defaultdict(list)
    with memory(events) as m:
        eventually(lambda: not m.sdk.search(rows.QUERY).degraded, 120)  # The model loads after the start.
        m.command("--help")
        for kind, row in sorted(((k, row) for k in TABLES for row in TABLES[k]), key=lambda pair: pair[1].last):
            once = row.once or row.last
            for _ in range(1 if once else calls):
                for interface, name, seconds in time_row(m, kind, row):
                    samples[interface, name, "*" if once else ""].append(seconds * 1000)
    require_rows("HTTP", all_routes(), [name for kind, name, _ in samples if kind == "HTTP"])
    return {key: statistics.median(spent) for key, spent in samples.items()}


def print_table(small, large, options):
    print(f"\n| Interface | Call | {options.small:,} events, ms | {options.large:,} events, ms | Ratio |")
    print("|---|---|--:|--:|--:|")
    for key in sorted(large, key=lambda key: -max(small[key], large[key])):
        kind, name, mark = key
        call_name, comma, case = name.partition(",")
        figures = f"{small[key]:,.1f} | {large[key]:,.1f} | {large[key] / small[key]:.1f}"
        print(f"| {kind} | `{call_name}`{comma}{case}{mark} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=50)
    parser.add_argument("--large", type=int, default=200_000)
    parser.add_argument("--calls", type=int, default=3)
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    for kind, wanted in ("command", set(all_commands()) - rows.UNTIMED), ("SDK", all_calls()), ("MCP", TOOLS):
        require_rows(kind, wanted, [row.name for row in TABLES[kind]])
    print_table(measure(options.small, options.calls), measure(options.large, options.calls), options)


if __name__ == "__main__":
    main()
