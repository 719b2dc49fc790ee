"""A LangGraph store. Each item is a note of one user, so recall, export and erasure cover it."""

import asyncio
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from lorelog.adapters import langgraph_items as items
from lorelog.client import Client
from lorelog.errors import ServerError
from lorelog.tools import bound
from lorelog_schemas.api.actions import Action
from lorelog_schemas.api.wire import MAX_PAGE
from lorelog_schemas.errors import Rejected
from lorelog_schemas.events import DEFAULT_SCOPE
from lorelog_schemas.jsontext import UNSTORABLE

try:
    from langgraph.config import get_config
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        get_text_at_path,
    )
except ImportError as error:
    raise ImportError("LangGraph needs the `langgraph` extra: pip install 'lorelog[langgraph]'") from error

_TARGETS_IN_A_URL = 100
_TICK = timedelta(microseconds=1)


class LorelogStore(BaseStore):  # type: ignore[misc]
    """The user is `user_id`, or else the client's, the run's `configurable.user_id`, or the token's, in this order.

    Namespaces lie within that user's memory, so no prefix, not even an empty one, reaches anyone else's.
    """

    def __init__(self, client: Client, user_id: str | None = None, *, scope: str = DEFAULT_SCOPE) -> None:
        self._client = client if user_id is None else client.for_user(user_id)
        self._scope = scope

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, reads do not see the writes of their batch."""
        shelf, ops = _Shelf(self._users_client(), self._scope), list(ops)
        results = [None if isinstance(op, PutOp) else shelf.read(op) for op in ops]
        shelf.write([op for op in ops if isinstance(op, PutOp)])
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    def _users_client(self) -> Client:
        user_id = self._client.user_id
        if user_id is None:
            with suppress(RuntimeError):  # No graph is running.
                user_id = get_config().get("configurable", {}).get("user_id")
        return bound(self._client, user_id)


class _Shelf:
    """One user's items. An update writes a new note and then forgets the old; of several, the newest counts."""

    def __init__(self, client: Client, scope: str) -> None:
        self._client = client
        self._scope = scope
        self._notes: dict[str, Any] = {"action_type": "note", "scope": scope}

    def read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            notes = self._client.actions(target_id=self._target(op), limit=1, **self._notes).items
            return Item(**items.from_note(notes[0])) if notes else None
        if isinstance(op, SearchOp):
            found = self._ranked(op) if op.query else self._newest(op)
            wanted = (item for item in found if items.passes(item.value, op.filter))
            return list(islice(wanted, op.offset, op.offset + op.limit))
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        raise ValueError(f"Unknown operation: {type(op).__name__}")

    def write(self, ops: Sequence[PutOp]) -> None:
        last = {self._target(op): op for op in ops}
        puts = {target: op for target, op in last.items() if op.value is not None}
        earlier = self._versions(list(puts))
        outcomes = self._client.write([self._note(op, earlier.get(target)) for target, op in puts.items()])
        if any(outcome.status == "accepted" for outcome in outcomes):
            raise ServerError("The item is safe in Kafka, but cannot be read yet: ingest is behind.")
        # Looking again also finds what another process has put meanwhile.
        stale = [note.event_id for notes in self._versions(list(earlier)).values() for note in notes[1:]]
        for start in range(0, len(stale), MAX_PAGE):
            self._client.forget(stale[start : start + MAX_PAGE])
        for target in last.keys() - puts.keys():
            self._client.forget(target_id=target, action_type="note")

    def _target(self, op: GetOp | PutOp) -> str:
        return items.target_of(self._scope, op.namespace, op.key)

    def _versions(self, targets: Sequence[str]) -> dict[str, list[Action]]:
        """Of each that has any, the newest first."""
        found: dict[str, list[Action]] = {}
        for start in range(0, len(targets), _TARGETS_IN_A_URL):
            some = targets[start : start + _TARGETS_IN_A_URL]
            for note in self._client.paginate(self._client.actions, target_id=some, limit=MAX_PAGE, **self._notes):
                found.setdefault(note.target_id or "", []).append(note)
        return found

    def _note(self, op: PutOp, earlier: list[Action] | None) -> dict[str, Any]:
        if not op.namespace or any(not label or "." in label or UNSTORABLE.search(label) for label in op.namespace):
            raise Rejected("a namespace needs labels that are not empty, and hold no period, NUL or half an emoji")
        at = created_at = datetime.now(UTC)
        if earlier:  # The clock of whoever put that may be ahead.
            at, created_at = max(at, earlier[0].timestamp + _TICK), items.from_note(earlier[0])["created_at"]
        metadata = items.to_metadata(op.namespace, op.key, op.value, created_at)
        text = _indexed_text(op)
        metadata["_langgraph"]["indexed"] = bool(text)
        note = {"target_id": self._target(op), "text": text or "/".join((*op.namespace, op.key)), "timestamp": at}
        return self._notes | note | {"metadata": metadata}

    def _newest(self, op: SearchOp) -> Iterator[SearchItem]:
        size = MAX_PAGE if op.filter else min(max(op.offset + op.limit, 1), MAX_PAGE)
        seen, below = set(), items.under(op.namespace_prefix)
        for note in self._client.paginate(self._client.actions, metadata=below, limit=size, **self._notes):
            if note.target_id not in seen:
                seen.add(note.target_id)
                yield SearchItem(**items.from_note(note))

    def _ranked(self, op: SearchOp) -> Iterator[SearchItem]:
        """Asks for as many as the page needs, and only if those fall short for all that a search can give."""
        below = items.under(op.namespace_prefix)
        below["_langgraph"]["indexed"] = True
        seen = set()
        for size in sorted({min(max(op.offset + op.limit, 1), MAX_PAGE), MAX_PAGE}):
            hits = self._client.search(op.query, metadata=below, limit=size, **self._notes).items
            versions = self._versions([hit.target_id or "" for hit in hits])
            current = {notes[0].event_id for notes in versions.values()}
            for hit in hits:
                if hit.event_id in current and hit.event_id not in seen:
                    seen.add(hit.event_id)
                    yield SearchItem(**items.from_note(hit), score=hit.score)
            if len(hits) < size:
                return

    def _namespaces(self, op: ListNamespacesOp) -> list[items.Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((path for end, path in conditions if end == "prefix"), ())
        below = items.under(prefix, wildcards=True)
        groups = self._client.paginate(
            self._client.aggregate, group_by="metadata._namespace", metadata=below, **self._notes
        )
        found = (tuple(group.key.split(".")) for group in groups if group.key)
        fitting = {name[: op.max_depth] for name in found if all(items.fits(name, *each) for each in conditions)}
        return sorted(fitting)[op.offset : op.offset + op.limit]


def _indexed_text(op: PutOp) -> str:
    if op.index is False:
        return ""
    if op.index is not None:
        return "\n".join(text for path in op.index for text in get_text_at_path(dict(op.value), path))
    return "\n".join(items.strings_in(op.value)).strip() or json.dumps(dict(op.value), ensure_ascii=False)
