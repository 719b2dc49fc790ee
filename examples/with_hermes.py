"""Hermes Agent, as its gateway would run it for a Feishu user: `python examples/with_hermes.py USER MESSAGE`.

Run it where Hermes is installed, with an agent's key in LORELOG_API_KEY, after:

    python -m lorelog.adapters.hermes
    hermes config set memory.provider lorelog

OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL name the model.
"""

import os
import sys

from run_agent import AIAgent

user_id, message = sys.argv[1:]
agent = AIAgent(
    base_url=os.environ["OPENAI_BASE_URL"],
    api_key=os.environ["OPENAI_API_KEY"],
    model=os.environ["OPENAI_MODEL"],
    platform="feishu",
    user_id=user_id,
    enabled_toolsets=["memory"],
    skip_context_files=True,
    quiet_mode=True,
)
print(agent.chat(message))
agent.shutdown_memory_provider()
