"""The body of a stream's response."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator

from lorelog_schemas.errors import Rejected, Unavailable
from lorelog_server.access.grants import decide
from lorelog_server.changes.cursors import handle_of, locate
from lorelog_server.changes.hub import Hub
from lorelog_server.changes.stream import Stream
from lorelog_server.services import Services


async def frames(services: Services, hub: Hub, stream: Stream) -> AsyncGenerator[bytes, None]:
    stream.task = asyncio.current_task()
    stream.unsent = b"retry: %d\n" % random.randint(1000, 3000)  # Browsers must not all come back at once.
    stream.beat()
    hub.add(stream)
    try:
        while not services.stopping.is_set():
            if chunk := stream.unsent:
                stream.unsent, stream.sending_since = b"", time.monotonic()
                yield chunk
                stream.sending_since = None
                hub.drained(stream)
            elif stream.ended:
                return
            elif stream.stale:
                await _renew(services, hub, stream)
            else:
                stream.woken.clear()
                await stream.woken.wait()
    finally:
        hub.remove(stream)


async def _renew(services: Services, hub: Hub, stream: Stream) -> None:
    """After a first event, a link, an unlink or an erasure, and when the decision is old or in doubt."""
    asked_at = time.monotonic()
    try:
        grant = await decide(services, stream.caller, "changes", user_id=stream.user_id)
        if grant.visible != stream.grant.visible:
            await services.audit.record(grant.entry)
        if stream.place.seqs.keys().isdisjoint(grant.visible.uids):
            if stream.place.seqs:
                stream.announce_erasure()
            place, head = await locate(services, grant, None)
            if place.epoch != stream.place.epoch:
                raise Rejected("the database was restored")
            stream.place, stream.version = place, head.version
    except Rejected:
        stream.end("refused")
    except Unavailable:
        stream.end("unavailable")
    else:
        changed = handle_of(grant) != handle_of(stream.grant)
        hub.remove(stream)
        stream.grant, stream.decided_at, stream.stale, stream.renewed = grant, asked_at, False, True
        stream.known = stream.known._replace(version=-1)  # so that the next tick reads, and uses `renewed` up
        if changed and grant.person is None:
            stream.beat()
        hub.add(stream)
