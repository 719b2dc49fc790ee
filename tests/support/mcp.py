"""MCP clients for tests and benchmarks."""

import json
import sys
from contextlib import asynccontextmanager

ACCEPT = {"Accept": "application/json, text/event-stream"}


def post_tool(credential, tool, arguments, headers=None, **query):
    """One `tools/call` without a handshake, as a client of 2025 would send it. Returns the HTTP response."""
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    headers = ACCEPT | {"Content-Type": "application/json"} | (headers or {})
    return credential.request("POST", "/mcp", headers, params=query, content=json.dumps(message))


@asynccontextmanager
async def over_http(credential, user_id=None, mode="auto"):
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    headers = credential.headers | ({"Lorelog-User-Id": user_id} if user_id else {})
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        async with Client(streamable_http_client(f"{credential.api.url}/mcp", http_client=http), mode=mode) as client:
            yield client


def over_stdio(credential, user_id=None, mode="auto"):
    from mcp import Client, StdioServerParameters

    arguments = ["-m", "lorelog_cli", "mcp", *(("--user", user_id) if user_id else ())]
    variables = {"LORELOG_API_URL": credential.api.url, "LORELOG_API_KEY": credential.secret}
    variables["LORELOG_HOME"] = str(credential.api.deployment.folder)
    return Client(StdioServerParameters(command=sys.executable, args=arguments, env=variables), mode=mode)


async def answer(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def complaint(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content[0].text
    return json.loads(result.content[0].text)["error"]
