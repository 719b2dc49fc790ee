"""Logs as JSON lines on standard error, without memory content."""

import json
import logging
import time
import traceback
from datetime import UTC, datetime

from lorelog_schemas.errors import LorelogError

_REPEAT_SECONDS = 10


class _JsonLines(logging.Formatter):
    def __init__(self, role: str) -> None:
        super().__init__()
        self._role = role

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "role": self._role,
            "logger": record.name,
            "message": record.getMessage(),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = describe(error)
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps(line, ensure_ascii=False)


class _Sparse(logging.Filter):
    """In an outage, libraries repeat one complaint many times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.pathname, record.lineno), time.monotonic()
        if not record.name.startswith("lorelog") and now - self._shown.get(place, -_REPEAT_SECONDS) < _REPEAT_SECONDS:
            return False
        self._shown[place] = now
        return True


def describe(error: BaseException) -> str:
    """Only our own messages, and those of the system and of Kafka, are known never to quote a memory."""
    kind = type(error)
    if isinstance(error, LorelogError | OSError | ImportError) or kind.__module__.startswith("aiokafka"):
        return f"{kind.__name__}: {error}"
    return f"{kind.__module__}.{kind.__name__} {getattr(error, 'sqlstate', '')}".strip()


def configure(role: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(role))
    handler.addFilter(_Sparse())
    # Libraries log whole records below WARNING, so the level applies to our loggers alone.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in "lorelog", "lorelog_cli", "lorelog_server", "lorelog_sinks", "lorelog_streams":
        logging.getLogger(package).setLevel(level)
    logging.getLogger("faust").setLevel(logging.ERROR)  # It warns about acks that we never use.
