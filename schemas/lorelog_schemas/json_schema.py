"""JSON Schemas of the two topics' messages. `python -m lorelog_schemas.json_schema schemas/json` writes them."""

import json
import sys
from pathlib import Path
from typing import Any

import msgspec

from lorelog_schemas.changes import Change
from lorelog_schemas.events import MAX_DEPTH, MAX_EVENT_BYTES, RESERVED_PREFIX, Event
from lorelog_schemas.rules import CLAIM_SHAPES, MAX_AMOUNT_DIGITS

Schema = dict[str, Any]
_DRAFT = "https://json-schema.org/draft/2020-12/schema"
_OBJECT = {
    "description": f"An object of at most {MAX_DEPTH} levels, or its JSON in a string.",
    "type": ["object", "string", "null"],
    "pattern": r"^(\s*\{[\s\S]*\}\s*)?$",
}
# The fields that are not names. The struct knows only their form once they are decoded.
_SPELLINGS: dict[str, Schema] = {
    "timestamp": {
        "description": "ISO 8601, or epoch seconds or milliseconds, from 1970 to a day ahead.",
        "type": ["string", "number"],
        "pattern": "^[0-9]{4}",
        "minimum": 0,
    },
    "amount": {
        "description": f"At most {MAX_AMOUNT_DIGITS} digits on each side of the point.",
        "type": ["number", "string", "null"],
        "pattern": r"^([+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)?$",
    },
    "currency": {"type": ["string", "null"], "pattern": "^([A-Za-z][A-Za-z0-9]{2,9})?$"},
    "text": {"type": ["string", "null"]},
    "metadata": _OBJECT,
    "metadata_json": _OBJECT,
}


def event_schema() -> Schema:
    strict = _of(Event)
    required = strict["required"]
    fields = {
        name: _SPELLINGS.get(name) or _name(field, name in required) for name, field in strict["properties"].items()
    }
    fields["action_type"]["not"] = {"type": "string", "pattern": "^" + RESERVED_PREFIX.replace(".", r"\.")}
    needs_text = {"required": ["text"], "properties": {"text": {"type": "string", "minLength": 1}}}
    claims = [
        _when([kind], {"allOf": [_in_metadata(f.name) for f in msgspec.structs.fields(shape) if f.required]})
        for kind, shape in CLAIM_SHAPES.items()
    ]
    return {
        "$schema": _DRAFT,
        "title": "Event",
        "description": f"A record of user_action_stream, of at most {MAX_EVENT_BYTES:,} bytes. An integer name means "
        'its digits, an optional field that is null or "" is absent, and unknown fields join the metadata.',
        "type": "object",
        "required": required,
        "properties": fields | _SPELLINGS,
        "allOf": [_when(["message", "note"], needs_text), *claims],
    }


def change_schema() -> Schema:
    description = "A record of user_memory_update. `person` and `version` together name one change."
    schema: Schema = {"$schema": _DRAFT} | _of(Change) | {"description": description}
    schema["properties"]["timestamp"]["format"] = "date-time"
    return schema


def files() -> dict[str, str]:
    schemas = {"event.json": event_schema(), "change.json": change_schema()}
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


def _of(kind: type) -> Schema:
    schema: Schema = msgspec.json.schema(kind)["$defs"][kind.__name__]
    return schema


def _name(strict: Schema, required: bool) -> Schema:
    longest = max(choice.get("maxLength", 0) for choice in strict.get("anyOf", [strict]))
    presence = {"type": ["string", "integer"], "minLength": 1} if required else {"type": ["string", "integer", "null"]}
    default = {"default": strict["default"]} if strict.get("default") else {}
    return presence | {"maxLength": longest, "pattern": r"^[^\u0000]*$"} | default


def _when(action_types: list[str], then: Schema) -> Schema:
    return {"if": {"properties": {"action_type": {"enum": action_types}}}, "then": then}


def _in_metadata(name: str) -> Schema:
    """It may also stand beside the fields, or be out of a validator's sight in a string."""
    inside = {"type": ["object", "string"], "minLength": 1, "required": [name]}
    places = [{"required": [place], "properties": {place: inside}} for place in ("metadata", "metadata_json")]
    return {"anyOf": [*places, {"required": [name]}]}


if __name__ == "__main__":
    for file_name, text in files().items():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8")
