"""`lorelog` with a classic mistake: after an outage, ingest goes on with the next batch instead of retrying."""

from lorelog_cli.main import main
from lorelog_schemas.errors import Unavailable
from lorelog_sinks.postgres.ingest import Ingest


async def store(self, source, batch, prepared, original=Ingest.store):
    try:
        return await original(self, source, batch, prepared)
    except Unavailable:
        return await original(self, source, batch, await self.prepare(batch.topic, []))


Ingest.store = store
main()
