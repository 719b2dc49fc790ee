"""Long-term memory for the OpenAI Agents SDK. Its `Session` is only a transcript, and can be used beside this."""

import asyncio
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from lorelog.adapters.conversation import Conversation
from lorelog.client import Client
from lorelog.tools import TOOLS, Tool, failure
from lorelog_schemas.errors import LorelogError
from lorelog_schemas.jsontext import parse_json

try:
    from agents import FunctionTool, RunHooks
    from agents.run import CallModelData, ModelInputData
except ImportError as error:
    raise ImportError("This needs the `openai-agents` extra: pip install 'lorelog[openai-agents]'") from error


class LorelogMemory(RunHooks):  # type: ignore[misc]
    """One user's conversation. Give it to a run as `hooks`, and its `recall` as `call_model_input_filter`."""

    def __init__(
        self,
        client: Client,
        user_id: str | None = None,
        *,
        session_id: str | None = None,
        scope: str | None = None,
        max_tokens: int | None = None,
    ) -> None:
        self._conversation = Conversation(client, user_id, session_id=session_id, scope=scope, max_tokens=max_tokens)
        self._said = ""

    async def recall(self, call: CallModelData) -> ModelInputData:
        """Adds what is remembered to the instructions, and stores what the user has just said."""
        items = call.model_data.input
        if fresh := list(takewhile(lambda item: item.get("role") == "user", reversed(items))):
            self._said = "\n".join(map(_text, reversed(fresh)))
        step = self._conversation.begin if fresh else self._conversation.context
        parts = call.model_data.instructions, await asyncio.to_thread(step, self._said)
        return ModelInputData(input=items, instructions="\n\n".join(part for part in parts if part))

    async def on_agent_end(self, context: object, agent: object, output: object) -> None:
        """Stores the reply, if it is text."""
        await asyncio.to_thread(self._conversation.end, [("assistant", output)] if isinstance(output, str) else [])

    def tools(self, *names: str) -> list[FunctionTool]:
        """Those named, or all six, for an agent of this user alone."""
        return [self._function(TOOLS[name]) for name in names or TOOLS]

    def _function(self, tool: Tool) -> FunctionTool:
        client, scope = self._conversation.client, self._conversation.scope

        async def invoke(_: object, arguments: str) -> str:
            try:
                return await asyncio.to_thread(tool.run, client, parse_json(arguments or "{}"), scope)
            except LorelogError as error:
                return failure(error)

        # Strict schemas allow neither optional arguments nor an open `metadata`.
        return FunctionTool(tool.name, tool.description, tool.schema, invoke, strict_json_schema=False)


def _text(message: Mapping[str, Any]) -> str:
    if isinstance(content := message["content"], str):
        return content
    return "\n".join(part["text"] for part in content if part.get("type") == "input_text")
