"""SQL conditions on `user_actions`: what a caller may see, and what they asked for. Values are always parameters."""

from datetime import datetime, tzinfo
from decimal import Decimal
from typing import Any

import msgspec

from lorelog_schemas.api.actions import Filters
from lorelog_schemas.errors import Rejected
from lorelog_schemas.jsontext import MAX_DIGITS, encode_json
from lorelog_schemas.times import parse_time, to_utc

_EXACT_FILTERS = ("event_id", "action_type", "target_id", "status", "scope", "session_id", "currency")


class Arguments(list[Any]):
    """The parameters of a statement that is being put together."""

    def add(self, value: object) -> str:
        self.append(value)
        return f"${len(self)}"


class View(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A part of someone's memory. None stands for all, and has to be said: there are no defaults."""

    scopes: frozenset[str] | None
    action_types: frozenset[str] | None

    def allows(self, scope: str, action_type: str | None = None) -> bool:
        """Leave out the type for what has none, such as a derived preference."""
        return (self.scopes is None or scope in self.scopes) and (
            self.action_types is None or action_type is None or action_type in self.action_types
        )

    def condition(self, args: Arguments, scope: str = "a.scope", action_type: str | None = "a.action_type") -> str:
        """`allows`, for the columns named."""
        limits = (scope, self.scopes), (action_type, self.action_types)
        parts = [
            f"{column} = any({args.add(list(values))}::text[])"
            for column, values in limits
            if column and values is not None
        ]
        return " and ".join(parts) or "true"


EVERYTHING = View(None, None)
NOTHING = View(frozenset(), frozenset())


class Visibility(msgspec.Struct, frozen=True):
    """`view` of the person with these UIDs, and `others`, if any, of the rest of the tenant."""

    tenant: int
    uids: tuple[int, ...]
    view: View
    others: View | None = None

    def allows(self, uid: int, scope: str, action_type: str | None = None) -> bool:
        view = self.view if uid in self.uids else self.others
        return view is not None and view.allows(scope, action_type)

    def condition(self, args: Arguments, alias: str = "a") -> str:
        """`allows`, for a table with the columns tenant, uid, scope and action_type."""
        columns = f"{alias}.scope", f"{alias}.action_type"
        tenant = f"{alias}.tenant = {args.add(self.tenant)}"
        own = f"{alias}.uid = any({args.add(self.uids)}::bigint[])"
        view = self.view.condition(args, *columns)
        if self.others is None:
            return f"{tenant} and {own} and {view}"
        return f"{tenant} and case when {own} then {view} else {self.others.condition(args, *columns)} end"


def filter_condition(filters: Filters, zone: tzinfo, args: Arguments, alias: str = "a") -> str:
    """The filters as one condition; `true` if there are none. Raises `Rejected` for a bad value."""
    parts = []
    for name in _EXACT_FILTERS:
        if (value := getattr(filters, name)) is None:
            continue
        values = [item.upper() for item in listed(value)] if name == "currency" else listed(value)
        match = args.add(values[0]) if len(values) == 1 else f"any({args.add(values)}::text[])"
        parts.append(f"{alias}.{name} = {match}")
    bounds = (
        ("occurred_at >=", moment(filters.since, zone, "since")),
        ("occurred_at <", moment(filters.until, zone, "until")),
        ("amount >=", _amount(filters.amount_gte, "amount_gte")),
        ("amount <=", _amount(filters.amount_lte, "amount_lte")),
    )
    parts += [f"{alias}.{test} {args.add(bound)}" for test, bound in bounds if bound is not None]
    if filters.metadata:
        parts.append(f"{alias}.metadata @> {args.add(encode_json(filters.metadata).decode())}::jsonb")
    return " and ".join(parts) or "true"


def listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def moment(value: object, zone: tzinfo, field: str) -> datetime | None:
    """A request's `Time` in UTC."""
    return None if value is None else to_utc(parse_time(value, field), zone, field)


def _amount(value: Decimal | None, field: str) -> Decimal | None:
    if value is not None:
        _, digits, exponent = value.as_tuple()
        if not isinstance(exponent, int) or max(len(digits), abs(exponent)) > MAX_DIGITS:
            raise Rejected(f"`{field}` must be a finite number of at most {MAX_DIGITS} digits")
    return value
