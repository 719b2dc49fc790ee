"""Feeds all streams of the process. A tick takes three statements, however many streams and changes it serves."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from lorelog_schemas.errors import LorelogError, Unavailable
from lorelog_schemas.hints import hint
from lorelog_server.access.caller import Caller
from lorelog_server.access.credentials import ended
from lorelog_server.changes.cursors import handle_of
from lorelog_server.changes.settings import StreamSettings
from lorelog_server.changes.stream import Stream
from lorelog_server.errors import TooManyRequests
from lorelog_server.services import Services
from lorelog_sinks.metrics.devices import STREAMED, STREAMS
from lorelog_sinks.postgres import outbox
from lorelog_sinks.postgres.changelog import Head, Reading, moved_heads, read_changes
from lorelog_sinks.postgres.database import Connection, listen

log = logging.getLogger(__name__)
_PAGE = 200  # changes for one stream in one tick
_TICK_CHANGES = 4000
_TICK_PAUSE = 0.015  # lets commits gather under load; the first after a quiet spell waits for nothing
_SWEEP_SECONDS = 5  # finds what no commit announces, such as a restore, and a connection that is silently lost


class Hub:
    def __init__(self, services: Services) -> None:
        self._services = services
        self.options = services.settings.section(StreamSettings)
        self.streams: dict[Stream, set[str]] = {}  # with the hints that each is found by
        self.doubted_at = 0.0  # when the policy was last found to have changed, or not to answer
        self._by_hint: dict[str, set[Stream]] = {}
        self._by_user: Counter[tuple[int, str | None]] = Counter()
        self._due: set[Stream] = set()
        self._sweep_at = 0.0
        self._woken = asyncio.Event()

    def require_room(self, caller: Caller) -> None:
        most = self.options.stream_limit_per_user
        if caller.user_id is not None and self._by_user[caller.tenant.id, caller.user_id] >= most:
            raise TooManyRequests(f"A user may have {most:,} streams open. Close one, or poll `/v1/changes`.")
        if len(self.streams) >= self.options.stream_limit:
            raise Unavailable("This gateway holds all the streams that it may. Try again, or poll `/v1/changes`.")

    def add(self, stream: Stream) -> None:
        person = stream.grant.person
        self.streams[stream] = set(map(hint, person.uids if person else [stream.user_id]))
        for name in self.streams[stream]:
            self._by_hint.setdefault(name, set()).add(stream)
        self._by_user[stream.caller.tenant.id, stream.caller.user_id] += 1
        self._due.add(stream)
        self._woken.set()
        STREAMS.inc()

    def remove(self, stream: Stream) -> None:
        for name in self.streams.pop(stream):
            self._by_hint[name].remove(stream)
            if not self._by_hint[name]:
                del self._by_hint[name]
        user = stream.caller.tenant.id, stream.caller.user_id
        self._by_user[user] -= 1
        if not self._by_user[user]:
            del self._by_user[user]
        self._due.discard(stream)
        STREAMS.dec()

    def drained(self, stream: Stream) -> None:
        if stream in self._due:
            self._woken.set()

    async def follow(self) -> None:
        """Holds a connection only while there are streams."""
        while True:
            await self._woken.wait()
            self._woken.clear()
            try:
                if self.streams:
                    await self._serve()
            except LorelogError as error:
                log.warning("ending %d streams: %s", len(self.streams), error)
                for stream in self.streams:
                    stream.end("unavailable")

    async def _serve(self) -> None:
        async with self._services.database.session() as db:
            await listen(db, outbox.CHANNEL, self._heard)
            self._sweep_at = 0
            while self.streams:
                self._woken.clear()
                if streams := self._take_due():
                    await self._tick(db, streams)
                    await asyncio.sleep(_TICK_PAUSE)
                with suppress(TimeoutError):
                    async with asyncio.timeout(self._sweep_at - time.monotonic()):
                        await self._woken.wait()

    def _heard(self, hints: str) -> None:
        if not hints:
            self._sweep_at = 0
        for name in self._by_hint.keys() & hints.split():
            self._due |= self._by_hint[name]
        if self._due or not hints:
            self._woken.set()

    def _take_due(self) -> list[Stream]:
        if (now := time.monotonic()) >= self._sweep_at:
            self._sweep_at = now + _SWEEP_SECONDS
            self._due.update(self.streams)
        ready = [stream for stream in self._due if stream.is_ready]
        self._due.difference_update(ready)
        return ready

    def _again(self, streams: Iterable[Stream]) -> None:
        for stream in streams:
            if stream in self.streams:
                self._due.add(stream)
                self._woken.set()

    async def _tick(self, db: Connection, streams: list[Stream]) -> None:
        grants = [stream.grant for stream in streams]
        heads = await moved_heads(db, [stream.known for stream in streams])
        # One that was renewed meanwhile is due again, and this head may be older than its new grant.
        moved = [(streams[n], head) for n, head in heads.items() if streams[n].grant is grants[n]]
        chosen = self._choose([(stream, head) for stream, head in moved if self._may_read(stream, head)])
        if not chosen:
            return
        grants = [stream.grant for stream, _ in chosen]
        readings = [Reading(s.grant.tenant, s.grant.view, s.place.seqs, head) for s, head in chosen]
        # After the heads, so that nothing committed after a revocation can get through.
        over = await ended(self._services, {stream.caller for stream, _ in chosen})
        pages = await read_changes(db, readings, _PAGE)
        sent = 0
        for (stream, head), grant, page in zip(chosen, grants, pages, strict=True):
            if over and stream.caller in over:
                stream.end("credential")
            elif stream.grant is grant and not stream.stale:
                stream.deliver(page, head, complete=len(page) < _PAGE)
                sent += len(page)
        self._again(stream for (stream, _), page in zip(chosen, pages, strict=True) if len(page) == _PAGE)
        STREAMED.inc(sent)

    def _may_read(self, stream: Stream, head: Head) -> bool:
        if stream.stale:
            return False
        if stream.place.is_undone(head):
            stream.end("refused")
            return False
        if stream.place.is_erased(head):
            stream.announce_erasure()
        elif head.person == handle_of(stream.grant) and self._is_trusted(stream):
            return True
        stream.renew()
        return False

    def _is_trusted(self, stream: Stream) -> bool:
        """A renewed decision serves one read however long it took, or a busy gateway would renew for ever."""
        renewed, stream.renewed = stream.renewed, False
        recent = renewed or time.monotonic() - stream.decided_at < self.options.stream_decision_age
        return recent and stream.decided_at > self.doubted_at

    def _choose(self, moved: list[tuple[Stream, Head]]) -> list[tuple[Stream, Head]]:
        """Streams that keep up go first, so a crowd that is catching up does not delay them."""
        lags = {stream: sum(head.seqs.values()) - sum(stream.place.seqs.values()) for stream, head in moved}
        moved.sort(key=lambda pair: lags[pair[0]])
        changes = 0
        for count, (stream, _) in enumerate(moved):
            if changes >= _TICK_CHANGES:
                self._again(stream for stream, _ in moved[count:])
                return moved[:count]
            changes += max(1, min(lags[stream], _PAGE))
        return moved
