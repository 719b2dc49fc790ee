"""Rows from JSON Lines, from a JSON array of any size, or from indented objects one after another."""

import json
import re
from collections.abc import Iterator

from lorelog_cli.sending.text import CHUNK, LONGEST, Row, Text
from lorelog_schemas.decoding import parse_record
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.events import MAX_EVENT_BYTES

# This one only finds where a value ends, so that a number which is refused costs one row and not the rest.
_skim = json.JSONDecoder(parse_float=len, parse_int=len, strict=False).raw_decode
_NOT_SPACE = re.compile(r"\S")
_TOO_LONG = f"the row is too long; the limit for an event is {MAX_EVENT_BYTES:,} bytes"


def line_rows(text: Text) -> Iterator[Row]:
    for number, line in enumerate(text.lines(), 1):
        if not line.isspace():
            yield _row(number, line)


def document_rows(text: Text) -> Iterator[Row]:
    reader, count = _Reader(text), 0
    while reader.peek():
        for line, value in reader.items() if reader.peek() == "[" else [reader.value()]:
            count += 1
            yield _row(f"{line}, item {count}", value)


def _row(place: int | str, text: str) -> Row:
    try:
        return place, Rejected(_TOO_LONG) if len(text) >= LONGEST else parse_record(text)
    except Rejected as error:
        return place, error


class _Reader:
    """Holds little more than the value that it is reading."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._buffer, self._at, self._line = text.head, 0, 1

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while not (found := _NOT_SPACE.search(self._buffer, self._at)):
            self._move(len(self._buffer))
            if not self._read_more():
                return ""
        self._move(found.start())
        return found[0]

    def items(self) -> Iterator[tuple[int, str]]:
        self._at += 1
        while self.peek() != "]":
            yield self.value()
            if self.peek() == ",":
                self._at += 1
            elif self.peek() != "]":
                raise Halt(f"line {self._line}: not valid JSON: the array needs `,` or `]` here")
        self._at += 1

    def value(self) -> tuple[int, str]:
        while True:
            try:
                end = _skim(self._buffer, self._at)[1]
            except RecursionError:
                raise Halt(f"line {self._line}: the JSON is nested too deeply") from None
            except json.JSONDecodeError as error:
                if not self._read_more():
                    raise self._invalid(error) from None
                continue
            if end < len(self._buffer) or not self._read_more():
                found = self._line, self._buffer[self._at : end]
                self._move(end)
                return found

    def _invalid(self, error: json.JSONDecodeError) -> Halt:
        line = self._line + self._buffer.count("\n", self._at, error.pos)
        cause = f" (or else {_TOO_LONG})" if len(self._buffer) - self._at >= LONGEST else ""
        return Halt(f"line {line}: not valid JSON: {error.msg}{cause}")

    def _move(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        held = len(self._buffer) - self._at
        if held >= LONGEST or not (more := self._text.read(max(CHUNK, held))):
            return False
        self._buffer, self._at = self._buffer[self._at :] + more, 0
        return True
