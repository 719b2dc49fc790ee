import pytest
from agents import Agent, RunConfig, Runner, SQLiteSession
from agents.testing import ScriptedModel, assistant_message, function_call

from lorelog.adapters.openai_agents import LorelogMemory


@pytest.fixture
def memory(client):
    return LorelogMemory(client, "li_na")


@pytest.fixture
def wired(memory):
    return {"hooks": memory, "run_config": RunConfig(call_model_input_filter=memory.recall, tracing_disabled=True)}


async def test_tools_and_a_session_store_each_message_once(client, memory, wired, said):
    model = ScriptedModel(
        [
            [function_call("remember", {"text": "Takes the aisle", "user_id": "wang"}, call_id="1")],
            [function_call("remember", "{not json", call_id="2")],
            [function_call("remember", {"text": "Takes the aisle seat"}, call_id="3")],
            [assistant_message("Noted.")],
            [assistant_message("The aisle.")],
        ]
    )
    agent, session = Agent(name="a", instructions="Be brief.", model=model, tools=memory.tools()), SQLiteSession("s")
    await Runner.run(agent, "Always the aisle for me", session=session, **wired)
    question = [{"role": "user", "content": [{"type": "input_text", "text": "Which seat do I take?"}]}]
    async for _ in Runner.run_streamed(agent, question, session=session, **wired).stream_events():
        pass
    assert "`user_id` is no argument" in model.calls[1].input[-1]["output"]
    assert "JSON" in model.calls[2].input[-1]["output"]
    assert model.last_call.system_instructions.startswith("Be brief.")
    assert "Takes the aisle seat" in model.last_call.system_instructions
    assert [text for _, text in said()] == ["Always the aisle for me", "Noted.", "Which seat do I take?", "The aisle."]
    assert client.actions(user_id="wang").items == []


async def test_a_long_message_whose_run_failed_and_was_repeated_is_stored_once(wired, said):
    agent, message = Agent(name="a", model=ScriptedModel([OSError(), [assistant_message("Read.")]])), "word " * 6000
    with pytest.raises(OSError):  # noqa: PT011
        await Runner.run(agent, message, **wired)
    await Runner.run(agent, message, **wired)
    assert said() == [("user", message), ("assistant", "Read.")]
