"""The roles. Each module has `async def run(settings, health)`, which runs until it is cancelled."""

from importlib.util import find_spec

_MODULES = {
    "ingest": "lorelog_streams.ingest",
    "notify": "lorelog_streams.notify",
    "index": "lorelog_streams.index",
    "derive": "lorelog_streams.derive",
    "api": "lorelog_server.role",
}
ROLES = {role: module for role, module in _MODULES.items() if find_spec(module)}
