import asyncio
import inspect

import httpx
import pytest

from lorelog import AsyncClient, Client


class Awaited:
    """Lets a blocking test drive an `AsyncClient`, so that each test covers both clients."""

    def __init__(self, client, runner):
        self._client = client
        self._runner = runner

    def for_user(self, user_id):
        return Awaited(self._client.for_user(user_id), self._runner)

    def paginate(self, listing, *args, **options):
        return self._runner.run(_collect(self._client.paginate(listing.method, *args, **options)))

    def __getattr__(self, name):
        def blocking(*args, **options):
            work = blocking.method(*args, **options)
            return self._runner.run(_collect(work) if inspect.isasyncgen(work) else work)

        blocking.method = getattr(self._client, name)
        return blocking


async def _collect(items):
    return [item async for item in items]


class Wire(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """Passes requests to the real API, except as `faults` says.

    A fault is a response or an exception in place of the API, or `LOST`: the API acts, and its answer never arrives.
    """

    LOST = object()

    def __init__(self, *faults):
        self.faults = list(faults)
        self.requests = []
        self._real = httpx.HTTPTransport()

    def handle_request(self, request):
        self.requests.append(request)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, Exception):
            raise fault
        if isinstance(fault, httpx.Response):
            return fault
        response = self._real.handle_request(request)
        content = response.read()
        if fault is self.LOST:
            raise httpx.ReadError("the connection broke")
        return httpx.Response(response.status_code, headers=response.headers, content=content)

    async def handle_async_request(self, request):
        return self.handle_request(request)


@pytest.fixture
def wire():
    return Wire()


@pytest.fixture(params=["blocking", "async"])
def connect(request, api):
    """Makes a client of either kind for a credential, optionally over a `Wire`."""
    made = []
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)

    def make(credential, wire=None, url=api.url, **options):
        secret = getattr(credential, "secret", credential)
        if request.param == "blocking":
            made.append(Client(url, secret, http=wire and httpx.Client(transport=wire), **options))
        else:
            client = AsyncClient(url, secret, http=wire and httpx.AsyncClient(transport=wire), **options)
            made.append(Awaited(client, runner))
        return made[-1]

    yield make
    for client in made:
        client.close()
    runner.close()


@pytest.fixture
def admin(connect, tenant):
    return connect(tenant.admin)


@pytest.fixture
def li_na(admin):
    return admin.for_user("li_na")
