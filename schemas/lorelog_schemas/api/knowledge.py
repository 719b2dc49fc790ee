"""What is derived from events: preferences, facts and habits."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from lorelog_schemas.api.wire import Cursor, Limit, Request, Time
from lorelog_schemas.events import Id, Label

Basis = Literal["stated", "observed", "extracted"]
FactKind = Literal["relation", "constraint", "attribute"]


class Version(msgspec.Struct, kw_only=True):
    """Held from `valid_from` until just before `valid_until`. `sources` are event ids: the first, and the latest."""

    confidence: float
    basis: Basis
    scope: str
    valid_from: datetime
    valid_until: datetime | None
    sources: list[str]
    quote: str | None = None  # the user's words, if a model extracted it


class Preference(Version, kw_only=True):
    """Has a `value`, or else something that the user `avoids`."""

    category: str
    value: Any
    avoids: Any = None


class Fact(Version, kw_only=True):
    subject: str
    predicate: str
    object: Any
    kind: FactKind
    many: bool = False  # whether other objects can hold beside this one
    subject_type: str | None = None  # such as person, thing or matter
    object_type: str | None = None


class Habit(msgspec.Struct, kw_only=True):
    """Of `occasions` days with the action (for a follow-up: with `after_action`), `support` kept to the habit."""

    kind: Literal["weekly", "daily", "follow_up"]
    action_type: str
    scope: str
    weekday: int | None = None  # 1 is Monday; days and hours are in the tenant's time zone
    from_hour: int | None = None
    before_hour: int | None = None
    after_action: str | None = None
    within_seconds: int | None = None
    support: int
    occasions: int
    confidence: float
    last_seen: datetime
    sources: list[str]


class Call(msgspec.Struct):
    method: str
    path: str
    body: dict[str, Any]


class Confirmation(msgspec.Struct, kw_only=True):
    """Too unsure to state. `query` fetches the evidence; `yes` and `no` are events, less their id and time."""

    preference: Preference | None = None
    fact: Fact | None = None
    contradicts: bool = False  # whether a model extracted it against a version that stays current meanwhile
    query: Call
    yes: dict[str, Any]
    no: dict[str, Any]


class _Listing(Request, kw_only=True):
    user_id: Id | None = None
    scope: Label | None = None


class _Versions(_Listing, kw_only=True):
    as_of: Time | None = None
    history: Annotated[bool, msgspec.Meta(description="Superseded and expired versions too.")] = False
    cursor: Cursor | None = None


class PreferencesRequest(_Versions, kw_only=True):
    category: Id | None = None
    limit: Limit = 1000


class FactsRequest(_Versions, kw_only=True):
    query: Annotated[str, msgspec.Meta(min_length=1, max_length=2000, description="Words to look for.")] | None = None
    entity: Annotated[Id, msgspec.Meta(description="Facts with this subject or object.")] | None = None
    depth: Annotated[int, msgspec.Meta(ge=1, le=5, description="How many steps to follow from `entity`.")] = 1
    subject: Id | None = None
    predicate: Id | None = None
    kind: FactKind | None = None
    limit: Limit = 100


class HabitsRequest(_Listing, kw_only=True):
    action_type: Label | None = None
