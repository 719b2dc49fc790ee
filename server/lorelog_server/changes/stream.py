"""One device's stream: where it stands, and what waits to be sent to it."""

import asyncio
import time
from datetime import UTC, datetime

import msgspec

from lorelog_schemas.changes import ERASED, Change
from lorelog_server.access.caller import Caller
from lorelog_server.access.grants import Grant
from lorelog_server.changes.cursors import Place, handle_of, seal
from lorelog_server.services import Services
from lorelog_sinks.metrics.devices import STREAMS_ENDED
from lorelog_sinks.postgres.changelog import NOBODY, Head, Known, Logged

_encode = msgspec.json.Encoder().encode
# JSON may hold these as they are, but some clients split lines at them.
_LINE_ENDS = [(character.encode(), b"\\u%04x" % ord(character)) for character in "\x85\u2028\u2029"]


class Stream:
    """The hub fills `unsent` only while it is empty, so a slow client holds two pages at most."""

    def __init__(self, services: Services, caller: Caller, grant: Grant, place: Place, version: int) -> None:
        assert grant.user_id is not None
        self._services = services
        self.caller = caller
        self.user_id = grant.user_id
        self.grant = grant
        self.place = place
        self.version = version  # the person's, when last seen
        self.known = Known(grant.tenant.id, self.user_id)  # the head that `place` has reached, if any
        self.unsent = b""
        self.woken = asyncio.Event()
        self.decided_at = self.queued_at = time.monotonic()
        self.sending_since: float | None = None
        self.task: asyncio.Task[object] | None = None  # the one that sends
        self.stale = False  # It gets nothing until its grant is renewed.
        self.renewed = False
        self.ended: str | None = None

    @property
    def is_ready(self) -> bool:
        return not (self.unsent or self.stale or self.ended)

    def deliver(self, logged: list[Logged], head: Head, *, complete: bool) -> None:
        """Each event has a cursor of its own, so a connection may break between any two."""
        place = self.place = self.place.among(head)
        frames = []
        for uid, seq, change in logged:
            place.seqs[uid] = seq
            frames.append(b"id: %b\ndata: %b\n\n" % (self._cursor(), _encode(change)))
        self.version = head.version
        if complete:
            place.seqs.update(head.seqs)
            self.known = Known(self.grant.tenant.id, self.user_id, head.epoch, head.person, head.version)
        if frames:
            self._queue(b"".join(frames))

    def announce_erasure(self) -> None:
        """Its rows are gone, so the notice is made here. Resuming from before it gives a 410."""
        if (person := handle_of(self.grant)) != NOBODY:
            tenant, now = self.grant.tenant.name, datetime.now(UTC)
            change = Change(None, tenant, self.user_id, person, ERASED, None, None, now, self.version + 1)
            self._queue(b"data: %b\n\n" % _encode(change))
        self.place = Place(self.place.epoch, {})

    def beat(self) -> None:
        """Also gives the cursor, which a device that began at `now` does not have yet."""
        self._queue(b": heartbeat\nid: %b\n\n" % self._cursor())

    def renew(self) -> None:
        self.stale = True
        self.woken.set()

    def end(self, reason: str) -> None:
        """The client learns the details from the status of its next request."""
        if self.ended is None:
            self.ended = reason
            STREAMS_ENDED.labels(reason).inc()
            self.woken.set()

    def _cursor(self) -> bytes:
        return seal(self._services, self.grant, self.place).encode()

    def _queue(self, frames: bytes) -> None:
        for character, escaped in _LINE_ENDS:
            frames = frames.replace(character, escaped)
        self.unsent += frames
        self.queued_at = time.monotonic()
        self.woken.set()
