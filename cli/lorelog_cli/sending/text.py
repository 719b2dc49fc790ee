"""A file's text, read once from start to end."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.events import MAX_EVENT_BYTES

Row = tuple[int | str, dict[str, Any] | Rejected]  # its line, and its fields or why it has none
LONGEST = 6 * MAX_EVENT_BYTES  # characters in a row; JSON can spend six on one byte
CHUNK = 1 << 16


class Text:
    """`head` may be looked at first. Then use `lines`, or `head` and `read`."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self.read = stream.read
        self.head = stream.read(CHUNK).removeprefix("\ufeff")

    def lines(self) -> Iterator[str]:
        """With their line ends. One that is too long is cut off at `LONGEST`."""
        readline = self._stream.readline
        *whole, last = list(io.StringIO(self.head + readline(LONGEST), newline="")) or [""]
        yield from whole
        line = last
        while line:
            yield line
            while len(line) >= LONGEST and not line.endswith(("\n", "\r")):
                line = readline(LONGEST)
            line = readline(LONGEST)


@contextmanager
def open_text(file: IO[bytes], encoding: str) -> Iterator[Text]:
    """Also turns what goes wrong in reading into a message."""
    binary = cast(io.BufferedReader, file)
    packed = binary.peek(2).startswith(b"\x1f\x8b")
    try:
        stream = io.TextIOWrapper(gzip.GzipFile(fileobj=binary) if packed else binary, encoding, newline="")
    except LookupError:
        raise Halt(f"`{encoding}` is no encoding. Try gb18030, big5, utf-16 or cp1252.") from None
    try:
        yield Text(stream)
    except UnicodeError:
        raise Halt(
            f"The file is not {encoding} text. Name its encoding: --encoding gb18030 for Excel in Chinese, "
            "cp1252 for Excel in Western languages, or utf-16 for Excel's Unicode text. Save a workbook as CSV first."
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise Halt(f"The gzip file is damaged: {error}") from None
