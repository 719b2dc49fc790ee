"""Reads the roles' JSON log lines, for the console."""

import msgspec


class _Entry(msgspec.Struct):
    level: str
    logger: str
    message: str
    error: str = ""


def readable(line: str) -> str:
    """A role's line as a sentence; any other line as it is."""
    if not (entry := _parse(line)):
        return line
    return f"{entry.level} {entry.message}" + (f" ({entry.error})" if entry.error else "")


def is_error(line: str) -> bool:
    # aiokafka logs its routine retries as errors, even on a healthy first start.
    entry = _parse(line)
    return bool(entry and entry.level in ("ERROR", "CRITICAL") and not entry.logger.startswith("aiokafka"))


def _parse(line: str) -> _Entry | None:
    try:
        return msgspec.json.decode(line, type=_Entry)
    except msgspec.DecodeError:
        return None
