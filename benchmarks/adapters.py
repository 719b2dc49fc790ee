"""What the SDK, MCP and each adapter add to a bare HTTP call, and how long the SDK takes to import.

Each way is paired with the HTTP request that it stands for, sent by plain httpx to the same API. The two alternate, so
that drift touches both alike, and the figure is the median of the differences. MCP is driven by the official client,
whose own work is included. A LangGraph `put` and a `search` with a query each make a second request, to find the
item's earlier versions; each is compared with both requests, and with its main one alone. Hermes Agent is measured in
its own environment. The import is timed in new processes, without the libraries of httpx's command line, which the
base install lacks.
"""

import argparse
import asyncio
import inspect
import os
import statistics
import subprocess
import sys
import time
import uuid
from types import SimpleNamespace

import httpx

from benchmarks.harness import installation, percentile
from lorelog import AsyncClient, Client
from tests.support.api import Api
from tests.support.hermes import hermes_python, hermes_variables, scripted_model
from tests.support.mcp import over_http, over_stdio

USER, QUERY, WARM_UP, TARGET = "li_na", "Do I eat coriander?", 20, "target: under 5 ms"
IMPORT = """
import sys, time
sys.modules["httpx._main"] = None
start = time.perf_counter()
from lorelog import AsyncClient, Client
print((time.perf_counter() - start) * 1000)
"""
HERMES = """
import os, sys, time, httpx
from lorelog.adapters.hermes import LorelogProvider
user, query, calls = sys.argv[1:]
provider = LorelogProvider()
provider.initialize("s", platform="cli")
http = httpx.Client(headers={"Authorization": "Bearer " + os.environ["LORELOG_API_KEY"]})
for _ in range(int(calls)):
    start = time.perf_counter()
    bare = http.post(os.environ["LORELOG_API_URL"] + "/v1/recall", json={"user_id": user, "query": query}).json()
    middle = time.perf_counter()
    assert provider.prefetch(query) == bare["context"]
    print((middle - start) * 1000, (time.perf_counter() - middle) * 1000)
"""


class Bare:
    def __init__(self, http):
        self._http = http

    def post(self, path, **body):
        return self._http.post(path, json={"user_id": USER} | body).raise_for_status().json()

    def recall(self):
        return self.post("/v1/recall", query=QUERY)

    def search(self, **filters):
        return self.post("/v1/search", query=QUERY, **filters)

    def write(self):
        note = {"event_id": uuid.uuid4().hex, "action_type": "note", "text": "Prefers tea", "timestamp": time.time()}
        return self.post("/v1/events?wait=true", **note, user_id="writer")

    def versions(self, target_id, user_id=USER):
        query = {"user_id": user_id, "target_id": target_id, "action_type": "note", "scope": "general"}
        return self._http.get("/v1/actions", params=query).raise_for_status().json()


async def compare(name, bare, way, expected, calls):
    async def timed(call):
        start = time.perf_counter()
        if inspect.isawaitable(result := call()):
            result = await result
        spent = (time.perf_counter() - start) * 1000
        assert expected is None or expected in str(result), result
        return spent

    report(name, [(await timed(bare), await timed(way)) for _ in range(WARM_UP + calls)])


def report(name, pairs):
    pairs = pairs[WARM_UP:]
    bare, way = zip(*pairs, strict=True)
    print(
        f"{name:<50} HTTP p50 {percentile(bare, 0.5):5.1f} ms, this way {percentile(way, 0.5):5.1f} ms, "
        f"adds {statistics.median(second - first for first, second in pairs):5.1f} ms ({TARGET})",
        flush=True,
    )


async def clients(bare, client, key, calls):
    await compare("Client.recall", bare.recall, lambda: client.recall(QUERY), "soap", calls)
    async with AsyncClient(client.url, key.secret, user_id=USER) as awaiting:
        await compare("AsyncClient.recall", bare.recall, lambda: awaiting.recall(QUERY), "soap", calls)


async def mcp(bare, name, connect, calls):
    async with connect(USER) as reader, connect("writer") as writer:
        for tool, http in ("recall", bare.recall), ("search", bare.search):
            await compare(f"{name} {tool}", http, lambda t=tool: reader.call_tool(t, {"query": QUERY}), "soap", calls)
        note = {"text": "Prefers tea"}
        await compare(f"{name} remember", bare.write, lambda: writer.call_tool("remember", note), "stored", calls)


async def langgraph(bare, client, calls):
    from lorelog.adapters.langgraph import LorelogStore

    store, writer = LorelogStore(client), LorelogStore(client, "writer")
    store.put(("food",), "herbs", {"text": "Coriander tastes of soap to me"})
    target = client.actions(limit=1).items[0].target_id
    indexed = {"action_type": "note", "scope": "general", "metadata": {"_langgraph": {"0": "food", "indexed": True}}}

    def search():
        return store.asearch(("food",), query=QUERY)

    def put():
        return writer.aput(("drinks",), uuid.uuid4().hex, {"text": "Prefers tea"})

    for name, http, way, expected in (
        ("get", lambda: bare.versions(target), lambda: store.aget(("food",), "herbs"), "soap"),
        ("search, against its two requests", lambda: (bare.search(**indexed), bare.versions(target)), search, "soap"),
        ("search, against a search alone", lambda: bare.search(**indexed), search, "soap"),
        ("put, against its two requests", lambda: (bare.versions("new", "writer"), bare.write()), put, None),
        ("put, against a write alone", bare.write, put, None),
    ):
        await compare(f"LangGraph {name}", http, way, expected, calls)
    assert len(writer.search(("drinks",), limit=10**6)) == 2 * (WARM_UP + calls)


async def chat_frameworks(bare, client, calls):
    from agents.run import ModelInputData
    from llama_index.core.llms import ChatMessage

    from lorelog.adapters.llamaindex import LorelogMemoryBlock
    from lorelog.adapters.openai_agents import LorelogMemory

    block, messages = LorelogMemoryBlock(client), [ChatMessage(role="user", content=QUERY)]
    await compare("LlamaIndex block", bare.recall, lambda: block.aget(messages), "soap", calls)
    memory = LorelogMemory(client)
    call = SimpleNamespace(model_data=ModelInputData([{"role": "user", "content": QUERY}], "Be brief."))
    await compare("OpenAI Agents input filter", bare.recall, lambda: memory.recall(call), "soap", calls)


async def in_process(api, key, calls):
    with Client(api.url, key.secret, user_id=USER) as client, httpx.Client(base_url=api.url, timeout=60) as http:
        http.headers.update(key.headers)
        bare = Bare(http)
        await clients(bare, client, key, calls)
        await mcp(bare, "MCP over HTTP", lambda user: over_http(key, user), calls)
        await mcp(bare, "MCP over HTTP (2025 protocol)", lambda user: over_http(key, user, "legacy"), calls)
        await mcp(bare, "MCP over stdio", lambda user: over_stdio(key, user), calls)
        await langgraph(bare, client, calls)
        await chat_frameworks(bare, client, calls)


def hermes(api, key, calls):
    with scripted_model() as model:
        variables = api.deployment.environment(api_url=api.url, api_key=key.secret, user_id=USER)
        variables |= hermes_variables(api.deployment.folder, model.url)
        command = [hermes_python(), "-c", HERMES, USER, QUERY, str(WARM_UP + calls)]
        lines = subprocess.check_output(command, env=variables, text=True).splitlines()
    report("Hermes Agent prefetch", [tuple(map(float, line.split())) for line in lines])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=150, help="pairs for each comparison")
    calls = parser.parse_args().calls
    os.environ |= {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
    imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(min(calls, 11))]
    print(f"from lorelog import Client, AsyncClient: {statistics.median(imports):.0f} ms (target: under 200 ms)")
    with installation() as deployment:
        for role in "ingest", "notify":
            deployment.start(role)
        api = Api(deployment)
        tenant = api.tenant()
        notes = ["I never eat coriander, it tastes of soap", *(f"Ticket {n} was about the printer" for n in range(200))]
        tenant.store(*({"action_type": "note", "text": text} for text in notes))
        deployment.flush()
        key = tenant.key("agent")
        asyncio.run(in_process(api, key, calls))
        hermes(api, key, calls)


if __name__ == "__main__":
    main()
