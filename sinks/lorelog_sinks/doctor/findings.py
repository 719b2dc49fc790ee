"""What a check is given, and what it reports."""

import ipaddress
from typing import Literal, NamedTuple

import msgspec

from lorelog_schemas.settings import Settings
from lorelog_sinks.postgres.database import Database


class Patient(NamedTuple):
    settings: Settings
    database: Database
    sample: int  # users of each tenant


class Finding(msgspec.Struct):
    level: Literal["ok", "skipped", "warning", "failed"]
    detail: str
    advice: str | None = None
    check: str = ""


def ok(detail: str) -> Finding:
    return Finding("ok", detail)


def skipped(detail: str) -> Finding:
    return Finding("skipped", detail)


def warning(detail: str, advice: str) -> Finding:
    return Finding("warning", detail, advice)


def failed(detail: str, advice: str) -> Finding:
    return Finding("failed", detail, advice)


def is_local(host: str | None) -> bool:
    try:
        return host in (None, "localhost") or ipaddress.ip_address(str(host).strip("[]")).is_loopback
    except ValueError:
        return False
