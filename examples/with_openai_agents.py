"""OpenAI Agents: `python examples/with_openai_agents.py USER "I never eat coriander"`, then ask in a new run.

Needs an agent's key in LORELOG_API_KEY. The model is scripted, and its prompt is printed: put your own in its place.
"""

import sys

from agents import Agent, RunConfig, Runner, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message

from lorelog import Client
from lorelog.adapters.openai_agents import LorelogMemory

set_tracing_disabled(True)  # A trace would send what is recalled to OpenAI, whichever model you use.
user_id, message = sys.argv[1:]
model = ScriptedModel([[assistant_message("Noted.")]])

memory = LorelogMemory(Client(), user_id)
agent = Agent(name="assistant", instructions="Be brief.", model=model, tools=memory.tools())
result = Runner.run_sync(agent, message, hooks=memory, run_config=RunConfig(call_model_input_filter=memory.recall))

print(model.last_call.system_instructions, result.final_output, sep="\n")
