"""The two kinds of message, and what their answers mean. Time is an argument."""

import hmac
import re
import secrets
from base64 import b64decode, b64encode
from datetime import tzinfo
from email.utils import parsedate_to_datetime
from typing import Literal, NamedTuple

import msgspec

from lorelog_schemas.changes import Change
from lorelog_schemas.errors import Rejected

SECRET_PREFIX = "whsec_"
FEISHU_MOST_PER_MINUTE = 100  # Evenly spaced, that also keeps to its 5 a second.
_FEISHU_REFUSED, _FEISHU_BUSY = 9499, 11232
_FEISHU_CODES = {
    _FEISHU_REFUSED: "bad request",
    19007: "the bot is not enabled",
    19021: "wrong secret, or clock",
    19022: "our address is not on the bot's list",
    19024: "the bot's keyword is missing; make it `Lorelog`",
}
_LONGEST_WAIT = 24 * 3600
_FIELD_LENGTH = 80
# Feishu reads <at> tags and [links](...) inside text. Controls and overrides could forge a line.
_HARMLESS = str.maketrans("<>[]", "＜＞［］")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Message(NamedTuple):
    headers: dict[str, str]
    body: bytes


class Reply(NamedTuple):
    status: int
    retry_after: str | None
    body: bytes


class Verdict(NamedTuple):
    outcome: Literal["delivered", "limited", "failed"]
    result: str  # for the log, so never the receiver's own words
    wait: float = 0  # that the receiver asked for


class _FeishuReply(msgspec.Struct):
    code: int
    msg: object = None


def new_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signing_key(secret: str) -> bytes:
    try:
        key = b64decode(secret.removeprefix(SECRET_PREFIX), validate=True)
    except ValueError:
        key = b""
    if not secret.startswith(SECRET_PREFIX) or not 24 <= len(key) <= 64:
        raise Rejected(f"`secret` must be `{SECRET_PREFIX}` and 24 to 64 bytes in base64; leave it out to get one")
    return key


def standard_message(change: Change, message_id: str, secret: str, now: float) -> Message:
    body = msgspec.json.encode({"type": change.type, "timestamp": change.timestamp, "data": change})
    signature = _sign(signing_key(secret), f"{message_id}.{int(now)}.".encode() + body)
    headers = {"webhook-id": message_id, "webhook-timestamp": str(int(now)), "webhook-signature": f"v1,{signature}"}
    return Message(headers, body)


def feishu_message(change: Change, zone: tzinfo, secret: str | None, now: float) -> Message:
    message: dict[str, object] = {"msg_type": "text", "content": {"text": summary(change, zone)}}
    if secret is not None:  # Feishu signs nothing, with the time and the secret as the key.
        message |= {"timestamp": str(int(now)), "sign": _sign(f"{int(now)}\n{secret}".encode(), b"")}
    return Message({}, msgspec.json.encode(message))


def summary(change: Change, zone: tzinfo) -> str:
    """Such as `Lorelog · li_na · approval · PO-2026-001 · approved · 2026-03-18 10:05`."""
    fields = change.user_id or change.person, change.type, change.target_id, change.status
    at = f"{change.timestamp.astimezone(zone):%Y-%m-%d %H:%M}"
    return " · ".join(["Lorelog", *(_plain(field) for field in fields if field), at])


def judge(reply: Reply, now: float, *, feishu: bool) -> Verdict:
    wait, result = retry_after(reply.retry_after, now), f"HTTP {reply.status}"
    accepted = 200 <= reply.status < 300
    code, limited = _read_feishu(reply.body) if feishu else (0, False)
    if code:
        meaning = "rate limited" if limited else _FEISHU_CODES.get(code)
        result += f", Feishu code {code}" + (f": {meaning}" if meaning else "")
    if reply.status == 429 or limited:
        return Verdict("limited", result, wait)
    if accepted and code == 0:
        return Verdict("delivered", result)
    if accepted and code is None:
        result += ", but not Feishu's answer"
    elif 300 <= reply.status < 400:
        result += ", a redirect, which was not followed"
    return Verdict("failed", result, wait)


def retry_after(header: str | None, now: float) -> float:
    """Seconds, from either form of the header; 0 if it cannot be read."""
    text = (header or "").strip()
    try:
        wait = float(text) if text.isascii() and text.isdigit() else parsedate_to_datetime(text).timestamp() - now
    except (ValueError, OverflowError):
        return 0
    return min(max(wait, 0), _LONGEST_WAIT)


def _read_feishu(body: bytes) -> tuple[int | None, bool]:
    """The code, and whether it is a rate limit. A bot past its own rate answers 9499, as it does to a bad request."""
    try:
        reply = msgspec.json.decode(body, type=_FeishuReply)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return None, False
    too_many = reply.code == _FEISHU_REFUSED and "too many request" in str(reply.msg).lower()
    return reply.code, too_many or reply.code == _FEISHU_BUSY


def _plain(text: str) -> str:
    short = text if len(text) <= _FIELD_LENGTH else text[: _FIELD_LENGTH - 1] + "…"
    return _CONTROLS.sub(" ", short).translate(_HARMLESS)


def _sign(key: bytes, content: bytes) -> str:
    return b64encode(hmac.digest(key, content, "sha256")).decode()
