"""What makes a decoded event valid, and what the same content means."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Any

import msgspec

from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import MAX_DEPTH, MAX_EVENT_BYTES, PERSONAL_TYPES, RESERVED_PREFIX, Event, Id, Tenant
from lorelog_schemas.jsontext import EXACT, check_depth, encode_json
from lorelog_schemas.times import EPOCH, parse_time, to_utc

MAX_AHEAD = timedelta(days=1)
MAX_AMOUNT_DIGITS = 30  # on each side of the point
_CURRENCY = re.compile(r"[A-Z][A-Z0-9]{2,9}")


class _Claim(msgspec.Struct, kw_only=True):
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    valid_until: Any = None


class _Preference(_Claim):
    category: Id
    value: Any


class _Signal(_Preference):
    accepted: bool


class _Fact(_Claim):
    subject: Id
    predicate: Id
    object: Any


CLAIM_SHAPES: dict[str, type[_Claim]] = {"preference": _Preference, "preference_signal": _Signal, "fact": _Fact}


def normalize(event: Event, tenant: Tenant, latest: datetime) -> bytes:
    """Checks the event and fills in the tenant's defaults, in place. Returns its metadata as canonical JSON.

    `latest` is the present plus `MAX_AHEAD`.
    """
    if event.timestamp.tzinfo is not UTC:
        event.timestamp = to_utc(event.timestamp, tenant.zone, "timestamp")
    if not EPOCH <= event.timestamp <= latest:
        raise Rejected("`timestamp` must lie between 1970 and a day from now")
    if event.currency is not None:
        event.currency = currency_code(event.currency)
    if (amount := event.amount) is not None:
        text = str(amount)
        if not (text.isdecimal() and len(text) <= MAX_AMOUNT_DIGITS):
            _check_amount(amount)
        event.currency = event.currency or tenant.currency
    metadata = encode_json(event.metadata)
    if len(metadata) > 2 * MAX_DEPTH:
        if len(metadata) > MAX_EVENT_BYTES:  # 1e400 takes 401 bytes.
            raise Rejected(f"`metadata` has more than {MAX_EVENT_BYTES:,} bytes once its numbers are written out")
        if metadata.count(b"{") + metadata.count(b"[") > MAX_DEPTH:
            check_depth(event.metadata, "metadata")
    if event.action_type in PERSONAL_TYPES:
        _check_personal(event, tenant)
    elif event.action_type.startswith(RESERVED_PREFIX):
        raise Rejected(f"`action_type` may not begin with `{RESERVED_PREFIX}`")
    return metadata


def content(event: Event, metadata: bytes) -> bytes:
    """What a repeat of a normalized event must equal. Its digest is stored, so these bytes must never change.

    The timestamp is left out, because a second click has a later one.
    """
    amount = None if event.amount is None else event.amount.normalize(EXACT) or 0  # -0 is 0
    fields = (
        event.user_id,
        event.action_type,
        event.target_id,
        event.status,
        amount,
        event.currency,
        event.text,
        event.session_id,
        event.scope,
    )
    return encode_json(fields) + metadata


def currency_code(text: str) -> str:
    if not _CURRENCY.fullmatch(code := text.upper()):
        raise Rejected("`currency` must be a code such as CNY or USD")
    return code


def _check_amount(amount: Decimal) -> None:
    exponent = amount.as_tuple().exponent
    if not isinstance(exponent, int):
        raise Rejected("`amount` must be a finite number")
    if amount.adjusted() >= MAX_AMOUNT_DIGITS or exponent < -MAX_AMOUNT_DIGITS:
        raise Rejected(f"`amount` may have at most {MAX_AMOUNT_DIGITS} digits on each side of the point")


def _check_personal(event: Event, tenant: Tenant) -> None:
    kind = event.action_type
    if kind in ("message", "note") and event.text is None:
        raise Rejected(f"`text` is missing, and a {kind} needs it")
    if kind not in CLAIM_SHAPES:
        return
    name = "object" if kind == "fact" else "value"
    if event.metadata.get(name) in (None, ""):
        raise Rejected(f"`metadata.{name}` is missing, and a {kind} needs it")
    try:
        claim = msgspec.convert(event.metadata, CLAIM_SHAPES[kind])
    except msgspec.ValidationError as error:
        raise Rejected(f"`metadata` of a {kind}: {error}") from None
    if claim.valid_until is not None:
        to_utc(parse_time(claim.valid_until, "metadata.valid_until"), tenant.zone, "metadata.valid_until")
