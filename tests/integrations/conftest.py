import os
import subprocess
import sys

import pytest

from lorelog import Client
from tests.support.deployment import ROOT

os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}


@pytest.fixture
def agent(tenant):
    return tenant.key("agent")


@pytest.fixture
def client(api, agent):
    with Client(api.url, agent.secret, timeout=120) as made:
        yield made


@pytest.fixture
def run(api, agent):
    """Runs Python in a process of its own, with the agent's key, and returns what it printed."""

    def python(*arguments, program=sys.executable, **variables):
        environment = api.deployment.environment(api_url=api.url, api_key=agent.secret) | variables
        done = subprocess.run([program, *arguments], env=environment, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return python


@pytest.fixture
def said(client):
    """A user's stored messages, oldest first."""

    def messages(user_id="li_na"):
        stored = client.actions(user_id=user_id, action_type="message").items
        return [(message.metadata["role"], message.text) for message in reversed(stored)]

    return messages
