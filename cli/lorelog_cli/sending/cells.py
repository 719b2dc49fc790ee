"""Giving a table's cells, which are all text, the types that an event needs."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from lorelog_cli.sending.amounts import Mark, read_amount
from lorelog_cli.sending.dates import Dates, read_date
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import Event
from lorelog_schemas.jsontext import exact_number

_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d").fullmatch
_TRUTH = {"true": True, "false": False}


class Spelling(NamedTuple):
    dates: Dates | None = None
    decimal: Mark | None = None

    def read(self, fields: dict[str, Any], currency: str | None) -> None:
        """In place. `currency` is the tenant's."""
        if type(cell := fields.get("timestamp")) is str:
            fields["timestamp"] = read_date(cell, self.dates)
        if type(cell := fields.get("amount")) is str and cell:
            fields["amount"] = read_amount(cell, self.decimal, str(fields.get("currency") or currency or ""))
        for name in "event_id", "user_id", "target_id":
            if type(cell := fields.get(name)) is str and "E+" in cell and _ROUNDED(cell):
                # It would make many users one.
                raise Rejected(f"`{name}` is `{cell}`: a spreadsheet has rounded it. Export that column as text.")


def type_claim(event: Event) -> None:
    """The two members of a preference's or a fact's metadata that are not text."""
    metadata = event.metadata
    if isinstance(accepted := metadata.get("accepted"), str):
        metadata["accepted"] = _TRUTH.get(accepted.lower(), accepted)
    if isinstance(confidence := metadata.get("confidence"), str):
        with suppress(ValueError, ArithmeticError):
            metadata["confidence"] = exact_number(confidence.replace(",", "."))
