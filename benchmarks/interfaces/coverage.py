"""The product's own lists of what can be called, so that nothing is left out of the table."""

import inspect
from importlib import import_module
from types import FunctionType, SimpleNamespace

import typer

import lorelog
from benchmarks.interfaces import rows
from lorelog.tools import TOOLS
from lorelog.transport import call
from lorelog_cli import commands
from lorelog_cli.app import command_files
from lorelog_cli.roles import ROLES
from lorelog_schemas.settings import Settings
from lorelog_server.app import create_app
from lorelog_sinks.health import Health

_LOCAL = {"close", "for_user", "invalidate", "stop"}  # These methods call no server.


def without_row():
    """The commands, SDK calls and tools that have none."""
    timed = {(row.kind, row.name.partition(",")[0]) for row in (*rows.STACKS, *rows.STARTS, *rows.SERVED)}
    wanted = {"command": _commands(), "SDK": _calls(), "MCP": TOOLS}
    return sorted({(kind, name) for kind, names in wanted.items() for name in names} - timed)


def routes_without_row(requested):
    """A call's route shows only when it is made. The rows of /mcp are those of the tools."""
    routes = create_app(SimpleNamespace(settings=Settings()), Health("api")).routes
    served = {f"{method} {r.path}" for r in routes if r.path != "/mcp" for method in r.methods - {"OPTIONS"}}
    return sorted({route.replace("{name:path}", "main.js") for route in served} - set(requested))


def _commands():
    for name, file in command_files().items():
        app = import_module(f"{commands.__name__}.{file.stem}").app
        if name == "run":
            yield from (f"run {role}" for role in ROLES)
        elif app.info.help:
            yield from (f"{name} {command}" for command in typer.main.get_group(app).commands)
        else:
            yield name


def _calls():
    """An asynchronous class has the calls of its blocking twin, and the same code behind them."""
    for name in (name for names in lorelog._HOMES.values() for name in names):
        kind = getattr(lorelog, name)
        if kind is Settings or issubclass(kind, Exception):
            continue
        for method, _ in inspect.getmembers_static(kind, lambda value: isinstance(value, call | FunctionType)):
            if not method.startswith("_") and method not in _LOCAL:
                yield f"{name.removeprefix('Async')}.{method}"
