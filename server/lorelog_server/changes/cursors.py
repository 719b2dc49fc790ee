"""The one cursor of polling, streams and profiles: the last sequence number seen of each of the person's UIDs."""

from datetime import datetime

import msgspec

from lorelog_schemas.api.changes import NOW
from lorelog_server.access.grants import Grant
from lorelog_server.errors import Gone
from lorelog_server.services import Services
from lorelog_sinks.postgres import changelog
from lorelog_sinks.postgres.changelog import NOBODY, Head


class Place(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A position, which carries no rights."""

    epoch: int
    seqs: dict[int, int]
    erased_at: datetime | None = None  # An unknown user has no UID whose loss would show a later erasure.

    def among(self, head: Head) -> "Place":
        """Ids that were linked meanwhile begin at their start, and those that were unlinked are dropped."""
        return Place(self.epoch, {uid: self.seqs.get(uid, 0) for uid in head.seqs}) if head.seqs else self

    def is_erased(self, head: Head) -> bool:
        return bool(self.seqs) and self.seqs.keys().isdisjoint(head.seqs)

    def is_undone(self, head: Head) -> bool:
        """Whether the database has gone back to before this place."""
        return self.epoch != head.epoch or any(self.seqs.get(uid, 0) > last for uid, last in head.seqs.items())


def handle_of(grant: Grant) -> str:
    return NOBODY if grant.person is None else grant.person.handle


def seal(services: Services, grant: Grant, place: Place) -> str:
    return services.sealer.seal(_purpose(grant), place)


async def locate(services: Services, grant: Grant, cursor: str | None) -> tuple[Place, Head]:
    """Raises `Gone` if the device must start afresh. The head may be of another person than the grant's by now."""
    assert grant.user_id is not None
    given = None if cursor is None or cursor == NOW else services.sealer.open(_purpose(grant), cursor, Place)
    async with services.database.writer() as db:
        head = await changelog.head_of(db, grant.tenant.id, grant.user_id)
        erased_at = None
        if not head.seqs or (given is not None and not given.seqs):
            owner = services.installation.hasher.owner(grant.tenant.name, grant.user_id)
            erased_at = await changelog.erased_at(db, owner)
    if given is None:
        # After a link that the grant has not seen, the head would lie beyond that link's notice.
        at_head = cursor == NOW and head.person == handle_of(grant)
        return Place(head.epoch, dict(head.seqs) if at_head else dict.fromkeys(head.seqs, 0), erased_at), head
    if given.is_undone(head):
        raise Gone("The database was restored since this cursor was made. Drop what is cached, and start afresh.")
    if given.is_erased(head) or (not given.seqs and given.erased_at != erased_at):
        raise Gone("This cursor's memory was erased, or is another user's. Drop what is cached, and start afresh.")
    return given.among(head), head


def _purpose(grant: Grant) -> str:
    return f"changes/{grant.tenant.id}"
