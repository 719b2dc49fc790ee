import asyncio
import itertools
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lorelog import AsyncClient, Client, Unauthenticated
from lorelog.view import AsyncSyncedView, SyncedView
from lorelog.view_cache import Status, ViewCache
from lorelog.view_follower import pause_after
from lorelog_schemas.changes import Change
from tests.devices.support import derived
from tests.support.deployment import ROOT
from tests.support.waiting import eventually

STREAM = "/v1/changes/stream"


class Network(httpx.HTTPTransport):
    """The real thing, but it counts fetches and can refuse paths."""

    def __init__(self, *down):
        super().__init__()
        self.down, self.fetches = set(down), 0

    def handle_request(self, request):
        if request.url.path in self.down:
            raise httpx.ConnectError("down", request=request)
        self.fetches += not request.url.path.startswith("/v1/changes")
        return super().handle_request(request)


@pytest.fixture
def open_view(api):
    def opened(credential, *down, **options):
        network, heard, cleared = Network(*down), [], []
        secret = credential if callable(credential) else credential.secret
        client = Client(api.url, secret, http=stack.enter_context(httpx.Client(transport=network)))
        options = {"on_change": heard.append, "on_clear": lambda: cleared.append(1)} | options
        view = stack.enter_context(SyncedView(client, **options))
        view.network, view.heard, view.cleared = network, heard, cleared
        return view

    with ExitStack() as stack:
        yield opened


def step(status, day=1, target_id="HT-1", **fields):
    at = f"2026-03-{day:02}T10:00:00Z"
    return {"action_type": "approval", "target_id": target_id, "status": status, "timestamp": at} | fields


def test_a_change_costs_a_fetch_of_its_own_target_alone(tenant, open_view):
    tenant.store(step("pending"), step("pending", target_id="HT-2"))
    pc = open_view(tenant.token())
    assert [pc.status(target) for target in ("HT-1", "HT-2", "HT-1")] == ["pending"] * 3

    tenant.store(step("approved", 3), step("stale", 2), step(None, 4))
    eventually(lambda: len(pc.heard) == 3)

    assert (pc.status("HT-1"), pc.target("HT-2").status, pc.network.fetches) == ("approved", "pending", 2)
    assert [action.status for action in pc.target("HT-1").actions] == [None, "approved", "stale", "pending"]
    assert (pc.network.fetches, pc.mode) == (3, "push")


def test_a_late_event_does_not_pass_for_the_status_of_an_unfetched_target(tenant, open_view):
    tenant.store(step("approved", 3), *[step(None, 4)] * 120)
    pc = open_view(tenant.key("agent"), user_id="li_na")
    tenant.store(step("pending", 1))
    eventually(lambda: pc.heard)

    assert (pc.status("HT-1"), pc.status("HT-9")) == ("approved", None)


def test_a_note_never_sets_the_status(tenant, open_view):
    tenant.store(step("pending"))
    cached = open_view(tenant.token())
    assert cached.status("HT-1") == "pending"

    tenant.token().write(step("approved", 2, action_type="note", text="I think it went through"))
    eventually(lambda: cached.heard)

    assert tenant.admin.get("/v1/targets", target_id="HT-1")["status"] == "pending"
    assert (cached.status("HT-1"), open_view(tenant.token()).status("HT-1")) == ("pending", "pending")


def test_the_profile_is_cached_until_any_change_and_its_cursor_resumes(tenant, open_view):
    tenant.store({})
    pc = open_view(tenant.token())
    before = pc.profile()
    assert pc.profile() is before

    derived(tenant)
    eventually(lambda: pc.heard)

    assert pc.profile() is not before
    assert [c["type"] for c in tenant.token().get("/v1/changes", cursor=before.cursor)["items"]] == ["memory.derived"]


def test_a_cached_preference_expires_without_a_change(tenant, open_view):
    until = (datetime.now(UTC) + timedelta(seconds=5)).isoformat()
    tenant.store({"action_type": "preference", "metadata": {"category": "desk", "value": "7", "valid_until": until}})
    pc = open_view(tenant.token())
    eventually(lambda: not pc.profile().preferences)
    assert pc.profile() is pc.profile()


def test_it_polls_without_the_stream_and_goes_back_to_push(tenant, open_view):
    pc = open_view(tenant.token(), STREAM)
    assert pc.status("HT-1") is None
    ids = tenant.store(step("pending"))
    eventually(lambda: pc.status("HT-1") == "pending" and pc.mode == "poll")

    pc.network.down.add("/v1/changes")
    eventually(lambda: pc.mode == "offline")
    ids += tenant.store(step("approved", 2))
    pc.network.down.clear()

    eventually(lambda: pc.mode == "push" and len(pc.heard) == 2)
    assert ([change.event_id for change in pc.heard], pc.status("HT-1")) == (ids, "approved")


@pytest.mark.parametrize("down", [(), (STREAM,)], ids=["push", "poll"])
def test_erasure_clears_it(tenant, open_view, down):
    tenant.store(step("approved"))
    pc = open_view(tenant.token(), *down)
    assert pc.status("HT-1") == "approved"

    tenant.admin.post("/v1/erase", user_id="li_na")

    eventually(lambda: pc.cleared)
    assert (pc.status("HT-1"), pc.target("HT-1").actions) == (None, [])


def test_forgetting_the_latest_event_brings_back_the_status_before(tenant, open_view):
    _, mistake = tenant.store(step("pending"), step("approved", 2))
    pc = open_view(tenant.token())
    assert pc.status("HT-1") == "approved"

    tenant.admin.post("/v1/forget", user_id="li_na", event_id=mistake)

    eventually(lambda: pc.heard)
    assert pc.status("HT-1") == "pending"


def test_a_refusal_clears_it_and_a_new_credential_resumes(tenant, open_view):
    tenant.store(step("pending"))
    key = tenant.key("agent")
    secrets = [key.token().secret]
    pc = open_view(lambda: secrets[-1])
    assert pc.status("HT-1") == "pending"

    tenant.admin.delete("/v1/keys", key_id=key.key_id)
    eventually(lambda: pc.cleared)
    with pytest.raises(Unauthenticated):
        pc.status("HT-1")
    missed = tenant.store(step("approved", 2))
    secrets.append(tenant.token().secret)

    assert [change.event_id for change in eventually(lambda: pc.heard)] == missed
    assert pc.status("HT-1") == "approved"


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_broken_callback_cannot_leave_it_silently_stale(tenant, open_view):
    pc = open_view(tenant.token(), on_change=lambda _: 1 / 0)
    tenant.store({})
    eventually(lambda: pc.mode == "closed")

    with pytest.raises(ZeroDivisionError):
        pc.status("HT-1")


async def test_the_async_view_awaits_its_callback(api, tenant):
    heard = asyncio.Queue()
    async with AsyncClient(api.url, tenant.token().secret) as client:
        async with AsyncSyncedView(client, on_change=heard.put) as pc:
            assert await pc.status("HT-1") is None
            tenant.store(step("approved"))

            assert (await heard.get()).status == await pc.status("HT-1") == (await pc.target("HT-1")).status
        assert pc.mode == "closed"


def change(day, event_id, status):
    return Change(event_id, "bank_a", "li_na", "p_1", "approval", "HT-1", status, datetime(2026, 3, day, tzinfo=UTC), 1)


def live_cache(size=10):
    cache = ViewCache(size)
    cache.set_live(True)
    return cache


async def test_an_answer_that_a_change_overtook_is_not_kept():
    cache, answers = live_cache(), itertools.count()

    async def overtaken():
        cache.apply(change(1, "e1", "approved"))
        return next(answers)

    for kind in "target", "status":
        assert await cache.read((kind, "HT-1"), overtaken) != await cache.read((kind, "HT-1"), overtaken)


async def test_the_cache_keeps_what_was_used_last():
    cache, fetched = live_cache(size=2), []
    for name in "abacab":
        await cache.read(("target", name), lambda name=name: asyncio.sleep(0, fetched.append(name)))

    assert fetched == list("abcb")


@given(st.lists(st.tuples(st.integers(1, 3), st.text(min_size=1), st.sampled_from(["a", "b", None])), min_size=1))
async def test_the_status_is_the_latest_by_event_time_in_any_order(steps):
    cache, changes = live_cache(), [change(*each) for each in steps]
    await cache.read(("status", "HT-1"), lambda: asyncio.sleep(0))
    for each in changes:
        cache.apply(each)

    latest = max((Status(c.timestamp, c.event_id, c.status) for c in changes if c.status), default=None)
    assert await cache.read(("status", "HT-1"), pytest.fail) == latest


def test_pauses_grow_from_one_second_to_thirty():
    pauses = [pause_after(failures) for failures in (*range(7), 10_000)]

    assert pauses == sorted(pauses)
    assert (int(pauses[0]), pauses[-1]) == (1, 30)


def test_the_example_runs(api, tenant):
    environment = api.deployment.environment(api_url=api.url, api_key=tenant.admin.secret)
    done = subprocess.run(
        [sys.executable, ROOT / "examples/devices.py"], env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("PC:")] == ["pending", "approved"]
    assert sum(line.startswith("bot:   li_na approved") for line in lines) == 1
