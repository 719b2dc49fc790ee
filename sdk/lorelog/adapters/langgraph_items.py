"""A LangGraph item as a note, and LangGraph's filters."""

import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from hashlib import blake2b
from typing import Any

from lorelog_schemas.api.actions import Action
from lorelog_schemas.errors import Rejected
from lorelog_schemas.jsontext import UNSTORABLE

Namespace = tuple[str, ...]
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def target_of(scope: str, namespace: Namespace, key: str) -> str:
    """What all versions of one item share."""
    return "item_" + blake2b(json.dumps([scope, namespace, key]).encode(), digest_size=16).hexdigest()


def under(prefix: Sequence[str], *, wildcards: bool = False) -> dict[str, Any]:
    """What the metadata of every item below the prefix contains."""
    return {"_langgraph": {str(at): label for at, label in enumerate(prefix) if not (wildcards and label == "*")}}


def to_metadata(namespace: Namespace, key: str, value: Mapping[str, Any], created_at: datetime) -> dict[str, Any]:
    """The item is one JSON text, because PostgreSQL would reorder keys, make 1.0 a 1 and replace NUL."""
    try:
        item = json.dumps({"key": key, "value": dict(value), "created_at": created_at.isoformat()}, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise Rejected(f"the value of an item must be JSON: {error}") from None
    storable = UNSTORABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", item)
    return under(namespace) | {"_namespace": ".".join(namespace), "_item": storable}


def from_note(note: Action) -> dict[str, Any]:
    """The arguments of an `Item`."""
    item: dict[str, Any] = json.loads(note.metadata["_item"])
    times = {"created_at": datetime.fromisoformat(item["created_at"]), "updated_at": note.timestamp}
    return item | times | {"namespace": tuple(note.metadata["_namespace"].split("."))}


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from strings_in(part)


def fits(namespace: Namespace, end: str, path: Sequence[str]) -> bool:
    part = namespace[: len(path)] if end == "prefix" else namespace[max(len(namespace) - len(path), 0) :]
    return len(part) == len(path) and all(want in ("*", label) for want, label in zip(path, part, strict=True))


def passes(value: Mapping[str, Any], conditions: Mapping[str, Any] | None) -> bool:
    return all(_matches(value.get(name), wanted) for name, wanted in (conditions or {}).items())


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and any(name.startswith("$") for name in wanted):
        return all(_holds(value, name, operand) for name, operand in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(value, dict) and passes(value, wanted)
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _holds(value: Any, name: str, operand: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == operand) == (name == "$eq")
    if name not in _ORDERS:
        raise ValueError(f"Unsupported operator: {name}")
    bound = float(operand)
    try:
        return bool(_ORDERS[name](float(value), bound))
    except (TypeError, ValueError):  # One item without the number should not fail the search.
        return False
