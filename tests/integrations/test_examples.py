"""Each example runs as a user would run it, in a new process each time."""

import json
import subprocess
import sys

import pytest

NOTE, QUESTION = "I never eat coriander, it tastes of soap", "Do I eat coriander?"


@pytest.mark.parametrize("framework", ["langgraph", "llamaindex", "openai_agents"])
def test_one_process_remembers_another_recalls_and_another_user_cannot(run, framework):
    example = f"examples/with_{framework}.py"
    run(example, "li_na", NOTE)
    assert NOTE in run(example, "li_na", QUESTION)
    assert "soap" not in run(example, "li_nan", QUESTION)


def test_the_official_mcp_client(run):
    def call(user_id, tool, **arguments):
        return json.loads(run("examples/with_mcp.py", user_id, tool, json.dumps(arguments)))

    assert call("李娜", "remember", text=NOTE)["status"] == "stored"
    assert NOTE in call("李娜", "recall", query=QUESTION)["context"]
    assert "soap" not in call("李", "recall", query=QUESTION)["context"]


def test_the_client(run, tenant):
    for _ in range(2):
        printed = run("examples/client.py", LORELOG_API_KEY=tenant.admin.secret)
    assert "我不吃香菜" in printed
    assert " 1 1280.50 CNY" in printed


def test_the_producer(run, api, tenant, client):
    run("examples/producer.py", tenant.name)
    api.deployment.ingested()
    assert str(client.aggregate(user_id="li_na").items[0].sum) == "19.80"


@pytest.mark.parametrize(
    ("module", "missing", "advice"),
    [
        ("adapters.langgraph", "langgraph", "lorelog[langgraph]"),
        ("adapters.llamaindex", "llama_index", "lorelog[llamaindex]"),
        ("adapters.openai_agents", "agents", "lorelog[openai-agents]"),
        ("adapters.mcp", "mcp", "lorelog[mcp]"),
        ("adapters.hermes", "agent", "hermes-agent"),
        ("producer", "aiokafka", "lorelog[kafka]"),
    ],
)
def test_a_missing_extra_says_what_to_install(module, missing, advice):
    program = f"import sys; sys.modules[{missing!r}] = None; import lorelog.{module}"
    last = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "pip install" in last
    assert advice in last
