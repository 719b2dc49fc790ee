import json
from functools import partial

import pytest

from tests.support.hermes import hermes_python, hermes_variables, scripted_model

NOTE, QUESTION = "I never eat coriander, it tastes of soap", "Do I eat coriander?"


@pytest.fixture
def model():
    with scripted_model() as server:
        yield server


@pytest.fixture
def hermes(run, model, tmp_path):
    python = partial(run, program=hermes_python(), **hermes_variables(tmp_path, model.url))
    python("-m", "lorelog.adapters.hermes")
    return python


def test_one_process_remembers_another_recalls_and_another_user_cannot(hermes, model, said):
    def prompt(user_id, message):
        assert "Noted." in hermes("examples/with_hermes.py", user_id, message)
        return json.dumps(model.requests[-1]["messages"])

    function = {"name": "lorelog_remember", "arguments": json.dumps({"text": "Is allergic to coriander pollen"})}
    model.script = [{"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": function}]}]
    prompt("ou_1", NOTE)
    assert said("feishu:ou_1") == [("user", NOTE), ("assistant", "Noted.")]
    own, others = prompt("ou_1", QUESTION), prompt("ou_2", QUESTION)
    for word in "soap", "pollen":
        assert word in own
        assert word not in others


def test_only_the_owner_in_private_gets_the_owners_memory(hermes, client):
    for user_id in "owner", "feishu:owner":
        client.remember(NOTE, user_id=user_id)
    program = """
from plugins.memory import load_memory_provider
feishu = {"platform": "feishu", "user_id": "owner"}
for session in {"platform": "cli"}, feishu, feishu | {"chat_type": "group"}, {"platform": "api_server"}:
    provider = load_memory_provider("lorelog")
    provider.initialize("s", **session)
    print("soap" in provider.prefetch("coriander") + provider.handle_tool_call("lorelog_search", {"query": "soap"}))
    provider.shutdown()
"""
    assert hermes("-c", program, LORELOG_USER_ID="owner").split() == ["True", "True", "False", "False"]


def test_a_turn_does_not_wait_for_lorelog_and_outlasts_an_outage(hermes, said):
    program = """
import threading, httpx
from plugins.memory import load_memory_provider
provider = load_memory_provider("lorelog")
provider.initialize("s", platform="cli")
send, returned, failures = httpx.Client.send, threading.Event(), [None] * 4

def unreliable(client, request, **options):
    assert returned.wait(60)
    if failures:
        failures.pop()
        raise httpx.ConnectError("refused", request=request)
    return send(client, request, **options)

httpx.Client.send = unreliable
provider.sync_turn("first", "one")
returned.set()
provider.sync_turn("second", "two")
provider.shutdown()
"""
    hermes("-c", program, LORELOG_USER_ID="li_na")
    assert [text for _, text in said()] == ["first", "one", "second", "two"]
