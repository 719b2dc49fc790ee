"""Amounts as spreadsheets spell them. One that can be read in two ways is never guessed."""

import re
import unicodedata
from decimal import Decimal
from typing import Literal

from lorelog_schemas.errors import Halt, Rejected

Mark = Literal["point", "comma"]

_PLAIN = re.compile(r"-?\d+(?:\.\d\d?)?", re.ASCII).fullmatch
_SIGNS = {
    "¥": ("CNY", "JPY"),
    "元": ("CNY",),
    "€": ("EUR",),
    "£": ("GBP",),
    "$": ("USD", "AUD", "CAD", "HKD", "MXN", "NZD", "SGD", "TWD"),
}
_UNIT = re.compile(r" ?([¥元€£$]|[A-Z]{3}) ?")
_SIGNED = re.compile(r"\((?P<bracketed>.+)\)|- ?(?P<leading>.+)|(?P<trailing>.+)-|\+?(?P<positive>.+)")


def _number(mark: str, other: str) -> re.Pattern[str]:
    """Groups are of three digits, or in India of two before the last."""
    groups = rf"[1-9]\d{{0,2}}(?P<gap>[{other} '’])(?:\d{{2,3}}(?P=gap))*\d{{3}}"
    return re.compile(rf"(?P<whole>\d*|{groups})(?:[{mark}](?P<part>\d+))?(?P<power>[eE][+-]?\d{{1,3}})?", re.ASCII)


_NUMBERS = {"point": _number(".", ","), "comma": _number(",", ".")}


def read_amount(cell: str, mark: Mark | None, currency: str | None) -> str:
    """As a plain decimal. Raises `Halt` if only `--decimal` can decide."""
    if _PLAIN(cell) and (mark != "comma" or "." not in cell):
        return cell
    text = _without_unit(unicodedata.normalize("NFKC", cell[:200]).replace("\u2212", "-"), currency)
    signed = _SIGNED.fullmatch(text)
    digits, sign = (signed[signed.lastindex or 0], "" if signed["positive"] else "-") if signed else ("", "")
    readings = {name: sign + plain for name in _NUMBERS if mark in (None, name) and (plain := _plain(digits, name))}
    if not readings:
        raise Rejected(f"`amount`: `{cell[:60]}` is not a number{f' with a decimal {mark}' if mark else ''}")
    if len(set(map(Decimal, readings.values()))) > 1:
        choices = " or ".join(f"--decimal {name} ({plain})" for name, plain in readings.items())
        raise Halt(f"the amount `{cell}` can be read in two ways. Add {choices}.")
    return next(iter(readings.values()))


def _plain(digits: str, mark: str) -> str | None:
    if not (found := _NUMBERS[mark].fullmatch(digits)) or not (found["whole"] or found["part"]):
        return None
    if found["gap"] and found["power"]:
        return None
    whole = re.sub(r"\D", "", found["whole"]) or "0"
    return whole + (f".{found['part']}" if found["part"] else "") + (found["power"] or "")


def _without_unit(text: str, currency: str | None) -> str:
    """A sign is dropped only if it agrees with the event's currency: $5 must not become five yuan."""
    if not (unit := _UNIT.search(text)) or not any(map(str.isdigit, text)):
        return text
    before, after = text[: unit.start()], text[unit.end() :]
    if before.strip("(+-") and after.strip(")-"):
        return text
    if (currency or "").upper() not in (codes := _SIGNS.get(unit[1], (unit[1],))):
        raise Rejected(
            f"`amount` is in {unit[1]}, but the event's currency is {currency or 'not known'}. "
            f"Give it in a `currency` column, or for all rows with --set currency={codes[0]}."
        )
    return before + after
