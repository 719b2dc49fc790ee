"""Printing results: JSON for programs, and lines or tables for people."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
import typer

from lorelog_schemas.api.wire import encode
from lorelog_schemas.changes import Change

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_json(value: object) -> None:
    print_bytes(encode(value) + b"\n")


def print_bytes(data: bytes) -> None:
    """Under PYTHONUNBUFFERED the stream is raw, and a signal can cut one write short."""
    sys.stdout.flush()
    rest = memoryview(data)
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def show(value: object, as_json: bool) -> None:
    """One struct or mapping, as a line for each field."""
    if as_json:
        return print_json(value)
    fields: Mapping[str, Any] = msgspec.to_builtins(value)
    width = max(map(len, fields), default=0) + 1
    for name, field in fields.items():
        if field != []:
            print(f"{name + ':':{width}} {plain(field)}")
    return None


def show_items(items: Sequence[object], as_json: bool, columns: Sequence[str] = (), **beside: object) -> None:
    """A list, as `{"items": [...]}` or as a table of some or all of its fields."""
    if as_json:
        return print_json({"items": items, **beside})
    rows: list[Mapping[str, Any]] = msgspec.to_builtins(items)
    if not rows:
        return print("(none)")
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    names = columns or list(rows[0])
    table = Table(*(Column(name, overflow="fold") for name in names), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(plain(row.get(name))) for name in names))
    return Console(width=None if sys.stdout.isatty() else 400).print(table)


def describe_change(c: Change) -> str:
    parts = f"{c.timestamp:%Y-%m-%d %H:%M:%SZ}", c.tenant_id, c.user_id, f"v{c.version}", c.type, c.target_id, c.status
    return "  ".join(plain(part) for part in parts if part)


def plain(value: object) -> str:
    """Users' text must not be able to steer a terminal."""
    text = "-" if value is None else ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def note(message: str) -> None:
    """For the person at the terminal, and never part of the result."""
    print(plain(message), file=sys.stderr, flush=True)
