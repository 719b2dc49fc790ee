"""LlamaIndex: `python examples/with_llamaindex.py USER "I never eat coriander"`, then ask about it in a new run.

Needs an agent's key in LORELOG_API_KEY. The scripted model prints its prompt: put your own in its place.
"""

import asyncio
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM

from lorelog import Client
from lorelog.adapters.llamaindex import LorelogMemory


def reply(messages: list[ChatMessage], **_: object) -> ChatMessage:
    print(messages[0].content)
    return ChatMessage(role="assistant", content="Noted.")


async def main(user_id: str, message: str) -> None:
    agent = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=reply, is_chat_model=True))
    memory = LorelogMemory.for_user(Client(), user_id)
    print(await agent.run(message, memory=memory))


asyncio.run(main(*sys.argv[1:]))
