"""The roles. Each module has `async def run(settings, health)`, which runs until it is cancelled."""

ROLES = {
    "ingest": "lorelog_streams.ingest",
    "notify": "lorelog_streams.notify",
    "index": "lorelog_streams.index",
    "derive": "lorelog_streams.derive",
    "api": "lorelog_server.role",
}
