import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lorelog.tools import TOOLS
from tests.support.api import Api
from tests.support.deployment import event
from tests.support.mcp import ACCEPT, answer, complaint, over_http, over_stdio, post_tool


def result(response):
    assert response.status_code == 200, response.text
    return json.loads(response.json()["result"]["content"][0]["text"])


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("connect", [over_http, over_stdio])
async def test_every_tool(tenant, agent, connect, mode):
    payments = [("li_na", "0.1", "CNY"), ("li_na", "0.2", "CNY"), ("li_na", 5, "USD"), ("wang", 7, "CNY")]
    tenant.store(*({"action_type": "payment", "user_id": u, "amount": a, "currency": c} for u, a, c in payments))
    async with connect(agent, "li_na", mode) as memory:
        listed = (await memory.list_tools()).tools
        assert [tool.name for tool in listed] == ["remember", "recall", "search", "aggregate", "preferences", "forget"]
        assert not any("user" in name for tool in listed for name in tool.input_schema["properties"])

        note = await answer(memory, "remember", text="我不吃香菜", scope=None)
        await answer(memory, "remember", action_type="preference", metadata={"category": "seat", "value": "aisle"})
        assert "我不吃香菜" in (await answer(memory, "recall", query="我吃香菜吗"))["context"]
        assert (await answer(memory, "search", query="香菜"))["items"][0]["event_id"] == note["event_id"]
        assert [found["value"] for found in (await answer(memory, "preferences"))["items"]] == ["aisle"]
        totals = (await answer(memory, "aggregate", action_type="payment", amount_gte=0.1))["items"]
        assert {total["currency"]: total["sum"] for total in totals} == {"CNY": "0.3", "USD": "5"}
        assert await answer(memory, "forget", event_id=note["event_id"]) == {"forgotten": 1}
        assert not (await answer(memory, "search", query="香菜"))["found"]

        assert "`user_id` is no argument" in await complaint(memory, "search", query="x", user_id="wang")
        assert "`query` is missing" in await complaint(memory, "search")
        assert "`since`" in await complaint(memory, "aggregate", since="last week")
        assert "as a string" in await complaint(memory, "remember", text="x", amount=12345678901234567.89)
        assert "may not write" in await complaint(memory, "remember", action_type="approval")
    audited = {record["action"] for record in tenant.admin.get("/v1/audit", credential=agent.key_id)["items"]}
    assert audited == {"write", "recall", "search", "aggregate", "preferences", "forget"}


async def test_a_token_binds_the_user_by_itself(tenant, agent):
    async with over_stdio(agent.token("li_na")) as memory:
        await answer(memory, "remember", text="I commute by ferry", metadata={"user_id": "wang"})
    for user_id, found in ("li_na", True), ("wang", False):
        async with over_http(agent.token(user_id)) as memory:
            assert (await answer(memory, "search", query="ferry"))["found"] is found
    async with over_http(agent.token("wang"), "li_na") as memory:
        assert "refused" in await complaint(memory, "search", query="ferry")


def test_a_key_without_a_user_reaches_no_one(api, tenant):
    tenant.store({"action_type": "payment", "amount": 1})
    for tool in "aggregate", "remember":
        assert "No user is set" in result(post_tool(tenant.admin, tool, {}))["error"]
    done = api.deployment.cli("mcp", check=False, stdin="", api_url=api.url, api_key=tenant.admin.secret)
    assert (done.returncode, done.stdout) == (1, "")
    assert "No user is set" in done.stderr


def test_the_configuration_names_user_and_scope(tenant):
    hr, headers = tenant.key("agent", "hr"), {"Lorelog-User-Id": "李娜".encode(), "Lorelog-Scope": "hr"}
    assert result(post_tool(hr, "remember", {"text": "年假还剩五天"}, headers))["status"] == "stored"
    assert result(post_tool(hr, "search", {"query": "年假"}, user_id="李娜"))["items"][0]["scope"] == "hr"
    for unclear in {"user_id": "wang"}, {"user": "李娜"}:
        assert post_tool(hr, "recall", {}, headers, **unclear).status_code == 400
    for bad in b"", b"\xff":
        assert post_tool(hr, "recall", {}, {"Lorelog-User-Id": bad}).status_code == 400


def test_one_event_sent_twenty_times_at_once_by_kafka_http_and_mcp(api, tenant):
    fields = {"event_id": "once", "action_type": "payment", "amount": 100}
    admin, start = tenant.admin, threading.Barrier(20)
    ways = [
        lambda: api.deployment.publish([event(tenant.name, **fields)]),
        lambda: admin.write(fields)[0]["status"],
        lambda: result(post_tool(admin, "remember", fields, user_id="li_na"))["status"],
    ]

    def send(number):
        start.wait()
        return ways[number % 3]()

    with ThreadPoolExecutor(20) as pool:
        statuses = [status for status in pool.map(send, range(20)) if status]
    api.deployment.ingested()
    assert len(statuses) == 13
    assert statuses.count("duplicate") >= 12
    (total,) = result(post_tool(admin, "aggregate", {}, user_id="li_na"))["items"]
    assert (total["count"], total["sum"], admin.get("/v1/status")["dead_letters"]) == (1, "100", 0)


async def test_concurrent_users_are_kept_apart(agent):
    async def session(user_id):
        async with over_http(agent, user_id) as memory:
            await answer(memory, "remember", text=f"my locker belongs to {user_id}")
            return [hit["text"] for hit in (await answer(memory, "search", query="locker"))["items"]]

    users = "li_na", "li_nan", "*", "li.na@example.com"
    assert await asyncio.gather(*map(session, users)) == [[f"my locker belongs to {user}"] for user in users]


def test_bad_input_gets_an_error_and_stays_out_of_the_log(api, agent):
    values = None, -1, 10**30, 1e308, True, "", "secret\0", "secret\ud83d", ["secret"], {"secret": []}
    for tool in TOOLS.values():
        for name in tool.properties:
            for value in values:
                arguments = dict.fromkeys(tool.required, "x") | {name: value}
                response = post_tool(agent, tool.name, arguments, user_id="li_na")
                assert response.status_code in (200, 400), (tool.name, arguments)
                assert response.json().get("error", {"code": -32700})["code"] == -32700, (tool.name, arguments)
    assert post_tool(agent, "erase", {}, user_id="li_na").json()["error"]["code"] == -32602
    for body in b"", b"[]", b"secret", b"[" * 100_000:
        headers = ACCEPT | {"Content-Type": "application/json"}
        assert agent.request("POST", "/mcp", headers, content=body).status_code == 400
    assert agent.request("GET", "/mcp", ACCEPT).status_code == 405
    assert post_tool(agent, "remember", {"text": "x" * 2**20}, user_id="li_na").status_code == 413
    assert "secret" not in api.role.log


def test_any_replica_answers_and_the_rate_is_limited(api, agent):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    message = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}
    assert "mcp-session-id" not in agent.request("POST", "/mcp", ACCEPT, json=message).headers
    replica = Api(api.deployment, api_rate_limit=1)
    try:
        assert result(post_tool(agent.on(replica), "aggregate", {}, user_id="li_na"))["count"] == 0
        statuses = {post_tool(agent.on(replica), "aggregate", {}, user_id="li_na").status_code for _ in range(30)}
        assert 429 in statuses
    finally:
        assert replica.role.stop() == 0


def test_only_pages_of_a_listed_origin_may_call_and_their_browsers_let_them(api, agent):
    def status(credential, origin):
        return post_tool(credential, "aggregate", {}, {"Origin": origin}, user_id="li_na").status_code

    listed = "https://app.example"
    assert [status(agent, origin) for origin in (listed, api.url)] == [403, 403]
    replica = Api(api.deployment, api_cors_origins=listed)
    try:
        assert [status(agent.on(replica), origin) for origin in (listed, f"{listed}.org", "null")] == [200, 403, 403]
        sent = "authorization,content-type,lorelog-scope,lorelog-user-id,mcp-method,mcp-name,mcp-protocol-version"
        asking = {"Origin": listed, "Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": sent}
        assert replica.http.options("/mcp", headers=asking).status_code == 204
    finally:
        replica.role.stop()


def test_the_stdio_server_is_light(run):
    program = "import sys, lorelog_cli.main, lorelog_cli.commands.mcp, lorelog.adapters.mcp; print(*sys.modules)"
    imported = {name.partition(".")[0] for name in run("-c", program).split()}
    assert not imported & {"lorelog_server", "lorelog_sinks", "lorelog_streams", "aiokafka", "asyncpg", "numpy"}
