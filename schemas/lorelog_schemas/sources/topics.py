"""The topics that ingest reads, and the file that gives each its field map."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from lorelog_schemas.errors import Halt, Rejected
from lorelog_schemas.hashing import Hasher
from lorelog_schemas.jsontext import exact_number
from lorelog_schemas.settings import Section, Settings
from lorelog_schemas.sources.fieldmap import FieldMap
from lorelog_schemas.sources.reader import Reader

_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")


class SourceSettings(Section, frozen=True):
    sources_file: str = ""


class _Topic(msgspec.Struct, forbid_unknown_fields=True):
    tenant: str | None = None
    id_from: list[str] = []
    fields: dict[str, Any] = {}
    constants: dict[str, Any] = {}


class _File(msgspec.Struct, forbid_unknown_fields=True):
    topics: dict[str, dict[str, Any]] = {}


def source_topics(settings: Settings) -> dict[str, FieldMap | None]:
    """The main topic first. Reads the file anew, and raises `Halt` if it is not valid."""
    topics: dict[str, FieldMap | None] = {settings.events_topic: None}
    if not (path := settings.section(SourceSettings).sources_file):
        return topics
    try:
        topics |= parse_sources(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeDecodeError, Rejected) as error:
        raise Halt(f"LORELOG_SOURCES_FILE ({path}): {error}") from None
    if own := topics.keys() & {settings.changes_topic, settings.journal_topic}:
        raise Halt(f"LORELOG_SOURCES_FILE ({path}): `{min(own)}` is Lorelog's own output, and cannot be a source")
    return topics


def readers(settings: Settings, hasher: Hasher) -> dict[str, Reader]:
    topics = source_topics(settings)
    return {topic: Reader(hasher, topics[topic], main=topic == settings.events_topic) for topic in topics}


def parse_sources(text: str) -> dict[str, FieldMap | None]:
    try:
        tables = msgspec.convert(tomllib.loads(text, parse_float=_number), _File).topics
    except RecursionError:
        raise Rejected("it is nested too deeply") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise Rejected(f"{error}. Each topic is a TOML table, [topics.NAME].") from None
    maps = {}
    for topic, table in tables.items():
        try:
            maps[topic] = _field_map(topic, table)
        except (Rejected, msgspec.ValidationError) as error:
            raise Rejected(f"[topics.{topic}]: {error}") from None
    return maps


def _field_map(topic: str, table: dict[str, Any]) -> FieldMap | None:
    if not _TOPIC.fullmatch(topic):
        raise Rejected("Kafka allows only letters, digits, `.`, `_` and `-` in the name of a topic")
    if unknown := table.keys() - _Topic.__struct_fields__:
        raise Rejected(
            f"`{min(unknown)}` is not one of {', '.join(_Topic.__struct_fields__)}. "
            'A topic with dots in its name needs quotes: [topics."a.b"]'
        )
    given = msgspec.convert(table, _Topic)
    fields = {target: _choices(target, paths) for target, paths in _flat(given.fields)}
    constants = {target: _constant(target, value) for target, value in _flat(given.constants)}
    return FieldMap(fields, constants, given.tenant, given.id_from, topic) if table else None


def _flat(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """TOML reads `metadata.channel = ...` as a table."""
    for target, value in table.items():
        if target == "metadata" and isinstance(value, dict):
            yield from ((f"metadata.{name}", inner) for name, inner in value.items())
        else:
            yield target, value


def _choices(target: str, paths: object) -> list[str]:
    listed: list[Any] = paths if isinstance(paths, list) else [paths]
    if not all(isinstance(path, str) for path in listed):
        raise Rejected(f"`fields.{target}` must be a path in quotes, or a list of them. Fixed values are `constants`.")
    return listed


def _constant(target: str, value: object) -> object:
    if isinstance(value, dict | list):
        raise Rejected(f"`constants.{target}` must be a string, a number, true or false")
    return value


def _number(text: str) -> object:
    if text.lstrip("+-") in ("inf", "nan"):
        raise Rejected(f"{text} is not a number")
    return exact_number(text)
