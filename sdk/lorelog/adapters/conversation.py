"""What the chat frameworks share: recall before a turn, and store both sides of it."""

import uuid
from collections.abc import Iterable
from typing import Any

from lorelog.client import Client
from lorelog.events import completed
from lorelog.tools import bound
from lorelog_schemas.api.recall import MAX_REQUEST_LENGTH

Turns = Iterable[tuple[str, str | None]]  # role and text


class Conversation:
    """One user's conversation, one turn at a time. Every method blocks."""

    def __init__(
        self,
        client: Client,
        user_id: str | None = None,
        *,
        session_id: str | None = None,
        scope: str | None = None,
        max_tokens: int | None = None,
    ) -> None:
        self.client = bound(client, user_id)
        self.session_id = session_id or uuid.uuid4().hex
        self.scope = scope
        self._max_tokens = max_tokens
        self._open_turn: tuple[str, str] | None = None  # what the user said, and what was recalled for it

    def context(self, said: str) -> str:
        """The block for the prompt. A turn that has begun keeps its block through all its model calls."""
        if self._open_turn is not None and self._open_turn[0] == said:
            return self._open_turn[1]
        half = MAX_REQUEST_LENGTH // 2  # The question is before or after what was pasted.
        query = said if len(said) <= MAX_REQUEST_LENGTH else said[:half] + said[-half:]
        return self.client.recall(query, max_tokens=self._max_tokens).context

    def begin(self, said: str) -> str:
        """Recalls first, or the message would be its own best match. Beginning a failed turn anew stores it once."""
        earlier, self._open_turn = self._open_turn, None
        context = self.context(said)
        if earlier is None or earlier[0] != said:
            self.client.write(self.events([("user", said)]), wait=False)
        self._open_turn = said, context
        return context

    def end(self, turns: Turns) -> None:
        """On return the whole turn can be recalled, because one user's events are stored in order."""
        self._open_turn = None
        self.client.write(self.events(turns))

    def events(self, turns: Turns) -> list[dict[str, Any]]:
        """Only what the user and the assistant said: no system prompt, and no tool's output."""
        spoken = [(role, text) for role, text in turns if role in ("user", "assistant") and text and text.strip()]
        messages = ({"action_type": "message", "text": text, "metadata": {"role": role}} for role, text in spoken)
        return completed(messages, session_id=self.session_id, scope=self.scope)
