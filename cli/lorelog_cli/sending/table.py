"""Rows from CSV as spreadsheets export it. The header is the first row that has the columns which are needed."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from lorelog_cli.sending.text import Row, Text
from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.events import MAX_EVENT_BYTES
from lorelog_schemas.sources.fieldmap import METADATA, TARGETS, FieldMap

_SEPARATORS = ",;\t|"
_LINES_SEARCHED = 50
_NEEDED = ("user_id", "action_type", "timestamp")


@lru_cache(maxsize=4096)
def loosely(name: str) -> str:
    """`User ID`, `userId` and `user_id` are one name. Derived ids depend on this, so it must never change."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name).casefold())


class _Header(NamedTuple):
    cells: list[str]
    separator: str
    end: int  # its last line
    missing: list[str]


class Table:
    """`field_map` is the given one, with the columns' names as they are in `rows`."""

    def __init__(self, text: Text, field_map: FieldMap) -> None:
        csv.field_size_limit(MAX_EVENT_BYTES)
        lines = text.lines()
        top = list(islice(lines, _LINES_SEARCHED))
        self._header = _find_header(top, field_map)
        self._lines = chain(top[self._header.end :], lines)
        self._names, self.field_map = _bind(self._header.cells, field_map)

    def rows(self) -> Iterator[Row]:
        reader, above = _reader(self._lines, self._header.separator), self._header.end
        names, width = self._names, len(self._names)
        while True:
            line = above + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                last = above + reader.line_num
                place = line if last == line else f"{line} to {last}"
                yield place, Rejected(f"not valid CSV ({error}): is a quote not closed, or a cell too long?")
                continue
            if len(cells) > width and any(cell.strip() for cell in cells[width:]):
                problem = f"the row has {len(cells)} cells, and the header {width}: does a value need quotes?"
                yield line, Rejected(problem)
            elif row := {name: cell for name, cell in zip(names, map(str.strip, cells), strict=False) if cell}:
                yield line, row


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _find_header(top: list[str], field_map: FieldMap) -> _Header:
    given = field_map.fields.keys() | field_map.constants.keys()
    needed = list(dict.fromkeys([*field_map.paths, *(name for name in _NEEDED if name not in given)]))
    candidates = [header for separator in _SEPARATORS for header in _candidates(top, separator, needed)]
    if whole := [header for header in candidates if not header.missing]:
        return min(whole, key=lambda header: header.end)
    if not candidates:
        raise Halt(f"There is no header in the first {_LINES_SEARCHED} lines.")
    best = min(candidates, key=lambda header: (len(header.missing), -len(header.cells), header.end))
    own = [name for name in best.missing if name not in field_map.paths]
    advice = (
        f" Name it with --map {own[0]}=COLUMN, or give all rows one value with --set {own[0]}=VALUE." if own else ""
    )
    raise Halt(
        f"The header has no column {', '.join(f'`{name}`' for name in best.missing)}. "
        f"Line {best.end} has: {', '.join(best.cells)[:1000]}.{advice}"
    )


def _candidates(top: list[str], separator: str, needed: list[str]) -> Iterator[_Header]:
    reader = _reader(top, separator)
    while reader.line_num < len(top):
        with suppress(csv.Error):
            cells = [cell.strip() for cell in next(reader)]
            while cells and not cells[-1]:
                cells.pop()
            if found := set(map(loosely, cells)):
                yield _Header(cells, separator, reader.line_num, [n for n in needed if loosely(n) not in found])


def _bind(cells: list[str], field_map: FieldMap) -> tuple[list[str], FieldMap]:
    """A distinct name for each column, and the map that reads those names."""
    taken = field_map.fields.keys() | field_map.constants.keys()
    fields = {loosely(target): target for target in (*TARGETS, "metadata_json") if target not in taken}
    names: list[str] = []
    for number, cell in enumerate(cells, 1):
        name = fields.get(loosely(cell)) or cell or f"column_{number}"
        if name in names and name in fields.values():
            raise Halt(f"Two columns are named `{name}`. Rename one.")
        while name in names:
            name += "_"
        names.append(name)

    def column(path: str) -> str:
        exact = [name for name, cell in zip(names, cells, strict=True) if cell == path]
        alike = exact or [name for name, cell in zip(names, cells, strict=True) if loosely(cell) == loosely(path)]
        if len(alike) > 1:
            raise Halt(f"Two columns are named `{path}`. Rename one.")
        return alike[0]

    return names, field_map.renamed(column, [name for name in names if name.startswith(METADATA) and name != METADATA])
