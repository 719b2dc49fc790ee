"""The rounds that keep quiet streams alive, and end those that are slow or no longer allowed."""

import asyncio
import heapq
import time
from contextlib import suppress

from lorelog_schemas.errors import LorelogError, Unavailable
from lorelog_server.access.credentials import ended
from lorelog_server.changes.hub import Hub
from lorelog_server.changes.stream import Stream
from lorelog_server.services import Services
from lorelog_sinks.postgres.filters import NOTHING

_ROUND_SECONDS = 1
_REVIEWS = 80  # in a round: with 1,000 streams, no delivery has to wait for a decision
_FRESH_SECONDS = 2


async def keep_connections(services: Services, hub: Hub) -> None:
    options = hub.options
    while True:
        with suppress(TimeoutError):
            await asyncio.wait_for(services.stopping.wait(), min(_ROUND_SECONDS, options.stream_heartbeat))
        now = time.monotonic()
        for stream in hub.streams:
            if stream.sending_since is not None and now - stream.sending_since > options.stream_stall:
                _cut_off(stream)
            elif services.stopping.is_set():
                stream.end("unavailable")
            elif now - stream.queued_at >= options.stream_heartbeat and stream.is_ready:
                stream.beat()
        if services.stopping.is_set():
            return


async def check_credentials(services: Services, hub: Hub) -> None:
    while True:
        await asyncio.sleep(_ROUND_SECONDS)
        if not (streams := list(hub.streams)):
            continue
        try:
            over, reason = await ended(services, {stream.caller for stream in streams}), "credential"
        except LorelogError:
            over, reason = {stream.caller for stream in streams}, "unavailable"
        for stream in streams if over else ():
            if stream.caller in over:
                stream.end(reason)


async def review_decisions(services: Services, hub: Hub) -> None:
    """Asks the policy again at a steady pace, about the oldest decisions first."""
    while True:
        started = time.monotonic()
        old = (s for s in hub.streams if started - s.decided_at > _FRESH_SECONDS and not (s.stale or s.ended))
        for count, stream in enumerate(heapq.nsmallest(_REVIEWS, old, key=lambda stream: stream.decided_at)):
            await asyncio.sleep(started + count * _ROUND_SECONDS / _REVIEWS - time.monotonic())
            if not await _still_holds(services, stream):
                stream.renew()
                if stream.decided_at > hub.doubted_at:
                    hub.doubted_at = time.monotonic()
        await asyncio.sleep(started + _ROUND_SECONDS - time.monotonic())


async def _still_holds(services: Services, stream: Stream) -> bool:
    caller, grant, asked_at = stream.caller, stream.grant, time.monotonic()
    own = caller.user_id == stream.user_id or (grant.person is not None and caller.user_id in grant.person.uids)
    try:
        decision = await services.policy.decide(caller, "changes", stream.user_id, own)
    except Unavailable:
        return False
    if not decision.allow or (decision.person or NOTHING) != grant.view:
        return False
    stream.decided_at = asked_at
    return True


def _cut_off(stream: Stream) -> None:
    stream.end("slow")
    if stream.task is not None:
        stream.task.cancel()
