"""The official MCP client: `python examples/with_mcp.py USER remember '{"text": "I never eat coriander"}'`.

Needs LORELOG_API_URL, and an agent's key in LORELOG_API_KEY.
"""

import asyncio
import json
import os
import sys
from urllib.parse import urlencode

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(user_id: str, tool: str, arguments: str) -> None:
    url = f"{os.environ['LORELOG_API_URL']}/mcp?{urlencode({'user_id': user_id})}"
    headers = {"Authorization": f"Bearer {os.environ['LORELOG_API_KEY']}"}
    async with httpx2.AsyncClient(headers=headers, timeout=60) as http:
        async with Client(streamable_http_client(url, http_client=http)) as memory:
            result = await memory.call_tool(tool, json.loads(arguments))
    print(result.content[0].text)


asyncio.run(main(*sys.argv[1:]))
