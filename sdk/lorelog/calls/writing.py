"""Writing memory. All of it is events."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Unpack

from lorelog.calls.arguments import EventFields, Money, Time
from lorelog.encoding import to_json, to_query
from lorelog.errors import CallError, NotStored
from lorelog.events import Events, completed
from lorelog.exchange import JSON, Attempt, Caller, Steps
from lorelog.transport import call
from lorelog_schemas.api.events import MAX_VALUES, Fate, Outcome, Written, count_values

_BATCH_EVENTS = 2000
_BATCH_BYTES = 8 << 20
_TAKEN = ("accepted", "stored", "duplicate")


class Writing(Caller):
    @call
    def write(self, events: Events, *, wait: bool = True, check: bool = True) -> Steps[list[Outcome]]:
        """Writes an event or any number of them, in order, and returns an outcome for each.

        With `wait` a following read sees them, unless an outcome is still `accepted`. With `check`, an event that
        will not be stored raises `NotStored`, once all have been sent.
        """
        return self._write(events, wait, check)

    @call
    def remember(self, text: str, *, wait: bool = True, **fields: Unpack[EventFields]) -> Steps[Outcome]:
        """Stores a note."""
        return self._one({**fields, "action_type": "note", "text": text}, wait)

    @call
    def remember_message(
        self,
        text: str,
        *,
        role: str = "user",
        speaker: str | None = None,
        wait: bool = True,
        **fields: Unpack[EventFields],
    ) -> Steps[Outcome]:
        """Stores a turn of a conversation."""
        return self._one({**fields, "action_type": "message", "text": text}, wait, role=role, speaker=speaker)

    @call
    def remember_preference(
        self,
        category: str,
        value: Any,
        *,
        confidence: float | None = None,
        valid_until: Time | None = None,
        wait: bool = True,
        **fields: Unpack[EventFields],
    ) -> Steps[Outcome]:
        """Stores a preference that the user stated. It takes the place of the category's earlier one."""
        claim = {"category": category, "value": value, "confidence": confidence, "valid_until": valid_until}
        return self._one({**fields, "action_type": "preference"}, wait, **claim)

    @call
    def remember_signal(
        self, category: str, value: Any, *, accepted: bool, wait: bool = True, **fields: Unpack[EventFields]
    ) -> Steps[Outcome]:
        """Stores that the user took, or turned down, something that was offered."""
        signal = {"category": category, "value": value, "accepted": accepted}
        return self._one({**fields, "action_type": "preference_signal"}, wait, **signal)

    @call
    def remember_fact(
        self,
        subject: str,
        predicate: str,
        object: Any,
        *,
        confidence: float | None = None,
        valid_until: Time | None = None,
        wait: bool = True,
        **fields: Unpack[EventFields],
    ) -> Steps[Outcome]:
        """Stores a fact."""
        fact = {"subject": subject, "predicate": predicate, "object": object}
        return self._one(
            {**fields, "action_type": "fact"}, wait, **fact, confidence=confidence, valid_until=valid_until
        )

    @call
    def update_profile(
        self, attributes: Mapping[str, Any], *, wait: bool = True, **fields: Unpack[EventFields]
    ) -> Steps[Outcome]:
        """Sets profile attributes. `alias` is how to address the user."""
        metadata = {**(fields.get("metadata") or {}), **attributes}
        return self._one({**fields, "action_type": "profile", "metadata": metadata}, wait)

    @call
    def record(
        self,
        action_type: str,
        *,
        status: str | None = None,
        amount: Money | None = None,
        currency: str | None = None,
        text: str | None = None,
        wait: bool = True,
        **fields: Unpack[EventFields],
    ) -> Steps[Outcome]:
        """Stores a business action. It takes a producer's or an admin's key."""
        action = {"action_type": action_type, "status": status, "amount": amount, "currency": currency, "text": text}
        return self._one({**fields, **action}, wait)

    @call
    def fate(self, event_id: str, *, user_id: str | None = None) -> Steps[Fate]:
        """What became of an event. Raises `NotFound` while it is on its way."""
        return self._get("/v1/events", Fate, event_id=event_id, user_id=self._user(user_id))

    def _one(self, event: dict[str, Any], wait: bool, /, **metadata: Any) -> Steps[Outcome]:
        given = {name: value for name, value in metadata.items() if value is not None}
        outcomes = yield from self._write(event | {"metadata": (event.get("metadata") or {}) | given}, wait, True)
        return outcomes[0]

    def _write(self, events: Events, wait: bool, check: bool) -> Steps[list[Outcome]]:
        whole = completed(events, user_id=self.user_id)
        outcomes: list[Outcome] = []
        for body in _bodies([to_json(event) for event in whole]):
            attempt = Attempt("POST", "/v1/events", to_query({"wait": wait}), body, JSON)
            try:
                outcomes += (yield from self._exchange(attempt, Written, repeatable=True)).items
            except CallError as error:
                error.events = whole[len(outcomes) :]
                raise
        if check:
            check_outcomes(outcomes)
        return outcomes


def check_outcomes(outcomes: Sequence[Outcome]) -> None:
    if failed := [outcome for outcome in outcomes if outcome.status not in _TAKEN]:
        first = failed[0]
        count = f"{len(failed):,} of {len(outcomes):,} events were not stored. " if len(outcomes) > 1 else ""
        reason = f": {first.reason}" if first.reason else "."
        raise NotStored(f"{count}The event `{first.event_id}` has the status `{first.status}`{reason}", outcomes)


def _bodies(records: Sequence[bytes]) -> Iterator[bytes]:
    batch: list[bytes] = []
    size = values = 0
    for record in records:
        own = count_values(record) + 1
        if batch and (len(batch) == _BATCH_EVENTS or size + len(record) > _BATCH_BYTES or values + own > MAX_VALUES):
            yield b"[%b]" % b",".join(batch)
            batch, size, values = [], 0, 0
        batch.append(record)
        size, values = size + len(record), values + own
    if batch:
        yield b"[%b]" % b",".join(batch)
