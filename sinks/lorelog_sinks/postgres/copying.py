"""COPY by way of msgspec, which costs a fraction of the driver's encoders for times and decimals."""

import re
from collections.abc import Iterable, Sequence

import msgspec

from lorelog_sinks.postgres.database import Connection

_encode_lines = msgspec.json.Encoder().encode_lines
_ESCAPE = re.compile(rb'\\(?:u[0-9a-f]{4}|[^"])')


def encode_cells(rows: Sequence[tuple[object, ...]]) -> list[bytes]:
    """Each row's values with commas between: None, booleans, integers, decimals, aware times and strings."""
    # Without its brackets, a flat JSON array is CSV with a backslash for the escape and `null` for NULL.
    return _encode_lines(rows)[1:-2].split(b"]\n[") if rows else []


async def copy_lines(db: Connection, table: str, lines: Iterable[bytes]) -> None:
    """Each line has the cells of all columns in their order, and ends with a line feed."""
    source = memoryview(_ESCAPE.sub(_unescape, b"".join(lines)))
    await db.copy_to_table(table, source=source, format="csv", escape="\\", null="null")  # type: ignore[arg-type]


def _unescape(found: re.Match[bytes]) -> bytes:
    """CSV knows only the escapes of the quote and the backslash. Control characters stand for themselves."""
    return found[0] if found[0] == rb"\\" else msgspec.json.decode(b'"%s"' % found[0], type=str).encode()
