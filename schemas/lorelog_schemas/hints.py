"""What a commit tells the gateways about whose memory it changed, so that they need not look at every stream."""

from collections.abc import Collection, Sequence
from zlib import crc32

from lorelog_schemas.changes import ERASED, LINKED, UNLINKED, Change

IDENTITY_TYPES = frozenset({LINKED, UNLINKED, ERASED})  # After these, nothing cached of the person holds.
_MOST = 800  # PostgreSQL's notifications hold under 8,000 bytes.


def hint(user_id: str) -> str:
    """Users may share one, which costs a needless look."""
    return f"{crc32(user_id.encode()):x}"


def hints(changes: Sequence[Change]) -> str:
    if any(change.type in IDENTITY_TYPES for change in changes):
        return ""
    return user_hints({change.user_id or "" for change in changes})


def user_hints(user_ids: Collection[str]) -> str:
    """Separated by spaces. Empty means that anyone may be concerned."""
    return "" if len(user_ids) > _MOST else " ".join(map(hint, user_ids))
