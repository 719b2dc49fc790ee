"""A memory block for LlamaIndex, and a `Memory` that feeds it every message at once."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from lorelog.adapters.conversation import Conversation
from lorelog.client import Client

try:
    from llama_index.core.bridge.pydantic import PrivateAttr
    from llama_index.core.llms import ChatMessage
    from llama_index.core.memory import BaseMemoryBlock, Memory
except ImportError as error:
    raise ImportError("LlamaIndex needs the `llamaindex` extra: pip install 'lorelog[llamaindex]'") from error


class LorelogMemoryBlock(BaseMemoryBlock[str]):  # type: ignore[misc]
    """Recalls for the user's latest message. A plain `Memory` hands it messages only once the history overflows."""

    name: str = "lorelog"
    _conversation: Conversation = PrivateAttr()

    def __init__(
        self,
        client: Client,
        user_id: str | None = None,
        *,
        session_id: str | None = None,
        scope: str | None = None,
        max_tokens: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self._conversation = Conversation(client, user_id, session_id=session_id, scope=scope, max_tokens=max_tokens)

    async def _aget(self, messages: list[ChatMessage] | None = None, **_: Any) -> str:
        said = next((message.content for message in reversed(messages or []) if message.role == "user"), None)
        return await asyncio.to_thread(self._conversation.context, said or "")

    async def _aput(self, messages: list[ChatMessage]) -> None:
        turns = [(message.role.value, message.content) for message in messages]
        await asyncio.to_thread(self._conversation.end, turns)

    async def awrite_through(self, messages: list[ChatMessage]) -> None:
        """Takes messages as they are spoken."""
        if len(messages) == 1 and messages[0].role == "user":
            await asyncio.to_thread(self._conversation.begin, messages[0].content or "")
        else:
            await self._aput(messages)


class LorelogMemory(Memory):  # type: ignore[misc]
    """Stores each message as it is put, so that a short chat is remembered too, and needs no flush."""

    @classmethod
    def for_user(
        cls,
        client: Client,
        user_id: str | None = None,
        *,
        session_id: str | None = None,
        scope: str | None = None,
        max_tokens: int | None = None,
        memory_blocks: Sequence[BaseMemoryBlock] = (),
        **options: Any,
    ) -> Self:
        """Further options are those of `Memory.from_defaults`."""
        block = LorelogMemoryBlock(
            client, user_id, session_id=session_id, scope=scope, max_tokens=max_tokens, accept_short_term_memory=False
        )
        memory: Self = cls.from_defaults(session_id=session_id, memory_blocks=[block, *memory_blocks], **options)
        return memory

    async def aput(self, message: ChatMessage) -> None:
        await self.aput_messages([message])

    async def aput_messages(self, messages: list[ChatMessage]) -> None:
        for block in self.memory_blocks:
            if isinstance(block, LorelogMemoryBlock) and not block.accept_short_term_memory:
                await block.awrite_through(messages)
        await super().aput_messages(messages)
