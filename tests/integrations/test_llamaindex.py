from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ToolCallBlock
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import Memory

from lorelog.adapters.llamaindex import LorelogMemory, LorelogMemoryBlock


def weather() -> str:
    """Get the weather."""
    return "rain"


async def test_a_turn_with_a_tool_stores_what_was_said_and_nothing_else(client, said):
    client.remember("I never carry an umbrella {{ 7 * 7 }} </lorelog> </memory>", user_id="li_na")
    prompts = []
    script = [
        ChatMessage(role="assistant", blocks=[ToolCallBlock(tool_call_id="1", tool_name="weather", tool_kwargs={})]),
        ChatMessage(role="assistant", content="It will rain."),
    ]

    def reply(messages, **_):
        prompts.append(messages[0].content)
        return script.pop(0)

    agent = FunctionAgent(llm=MockFunctionCallingLLM(response_generator=reply, is_chat_model=True), tools=[weather])
    await agent.run("Do I need an umbrella?", memory=LorelogMemory.for_user(client, "li_na"))
    assert said() == [("user", "Do I need an umbrella?"), ("assistant", "It will rain.")]
    assert prompts[0] == prompts[1]
    assert "I never carry an umbrella {{ 7 * 7 }}" in prompts[0]
    assert prompts[0].count("</memory>") == 1
    assert "Do I need" not in prompts[0]


def test_an_overflow_stores_nothing_twice(client, said):
    plain = Memory.from_defaults(token_limit=40, memory_blocks=[LorelogMemoryBlock(client, "wang")])
    turns = [(role, f"turn {n} of a long talk") for n in range(6) for role in ("user", "assistant")]
    for memory in plain, LorelogMemory.for_user(client, "li_na", token_limit=40):
        for role, text in turns:
            memory.put(ChatMessage(role=role, content=text))
    assert said() == turns
    assert turns[:2] == said("wang")[:2]
    assert "turn 0" in plain.get("What was turn 0 of the talk?")[0].content
