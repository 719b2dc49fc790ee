"""The devices of `benchmarks.devices`, in a process of their own, which it drives by lines of JSON.

An event's id is the moment at which it was due to be published, on the monotonic clock that all processes share.
"""

import asyncio
import json
import re
import resource
import sys
import time
from contextlib import AsyncExitStack, suppress
from urllib.parse import urlsplit

import uvloop

_CHANGE = re.compile(rb'"event_id":"(\d+)".*"version":(\d+)')
_PATIENCE = 60


class Tally:
    def __init__(self):
        self.milliseconds, self.disorders, self.ended = [], 0, 0
        self._versions = {}

    def add(self, device, due, version):
        self.milliseconds.append((time.monotonic_ns() - due) / 1e6)
        self.disorders += version != self._versions.get(device, version - 1) + 1
        self._versions[device] = version


class BareDevice(asyncio.Protocol):
    """As cheap as a device can be, because a thousand of them share the cores with the servers."""

    def __init__(self, token, tally):
        self._token, self._tally, self._rest = token, tally, b""
        self.opened = asyncio.get_running_loop().create_future()

    def connection_made(self, transport):
        request = (
            f"GET /v1/changes/stream?cursor=now HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {self._token}\r\n\r\n"
        )
        transport.write(request.encode())

    def data_received(self, data):
        if not self.opened.done():
            self.opened.set_result(data)
        *frames, self._rest = (self._rest + data).split(b"\n\n")
        for frame in frames:
            if found := _CHANGE.search(frame):
                self._tally.add(self, int(found[1]), int(found[2]))
        self._tally.ended += self._rest.endswith(b"0\r\n\r\n")

    def connection_lost(self, _):
        self._tally.ended += 1


async def connect_bare(_, url, tokens, tally):
    address, waiting = urlsplit(url), iter(tokens)

    async def connect():
        for token in waiting:
            device = BareDevice(token, tally)
            await asyncio.get_running_loop().create_connection(lambda d=device: d, address.hostname, address.port)
            assert (answer := await device.opened).startswith(b"HTTP/1.1 200"), answer

    await asyncio.gather(*(connect() for _ in range(16)))


async def connect_views(stack, url, tokens, tally):
    from lorelog import AsyncClient
    from lorelog.view import AsyncSyncedView

    async def connect(token):
        client = await stack.enter_async_context(AsyncClient(url, token))
        view = AsyncSyncedView(client, on_change=lambda change: tally.add(token, int(change.event_id), change.version))
        await stack.enter_async_context(view)
        while view.mode != "push":  # noqa: ASYNC110
            await asyncio.sleep(0.2)

    await asyncio.gather(*map(connect, tokens))


async def main():
    order, tally = json.loads(await asyncio.to_thread(input)), Tally()
    async with AsyncExitStack() as stack:
        await (connect_views if order["sdk"] else connect_bare)(stack, order["url"], order["tokens"], tally)
        print("null", flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE):
                    while len(tally.milliseconds) < int(line):  # noqa: ASYNC110
                        await asyncio.sleep(0.1)
            report = {"milliseconds": tally.milliseconds, "disorders": tally.disorders, "ended": tally.ended}
            print(json.dumps(report), flush=True)
            tally.milliseconds = []


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    uvloop.run(main())
