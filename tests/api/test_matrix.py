"""Every route, with every kind of credential, across two tenants and two users."""

from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest

from lorelog_schemas.settings import Settings
from lorelog_server.app import create_app
from lorelog_sinks.health import Health
from tests.support.matrix import INVALID, PUBLIC, USERS, Case, World, markers_in

FILES = sorted(Path(__file__).with_name("matrix").glob("*.py"))
ENTRIES = [entry for path in FILES for entry in import_module(f"tests.api.matrix.{path.stem}").ENTRIES]


@pytest.fixture(scope="module")
def worlds(shared_api):
    return [World(shared_api), World(shared_api)]


def test_every_route_has_an_entry():
    app = create_app(SimpleNamespace(settings=Settings()), Health("api"))
    entered = {(entry.method, entry.path) for entry in ENTRIES} | {("any", entry.path) for entry in ENTRIES}
    served = {(method, route.path) for route in app.routes for method in route.methods - {"OPTIONS"} or {"any"}}
    missing = sorted(served - entered)
    assert not missing, f"add these to a file in tests/api/matrix/: {missing}"


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: f"{entry.method} {entry.path}")
def test_access(api, worlds, entry):
    for user in USERS:
        chosen = [World(api), World(api)] if entry.destroys else worlds
        if entry.prepare and (entry.destroys or user == USERS[0]):
            for world in chosen:
                entry.prepare(world.tenant)
        uids = [str(uid) for (uid,) in api.deployment.rows(UIDS, [world.tenant.name for world in chosen])]
        for world in chosen:
            for kind in sorted(PUBLIC, key=lambda kind: (kind in entry.allowed, kind)):
                check(entry, world, Case(world.tenant, user, kind), uids)


UIDS = "select uid from users join tenants on tenants.id = tenant where name = any($1::text[])"


def check(entry, world, case, uids):
    credential = world.credentials[case.user][case.kind]
    if entry.send:
        response = entry.send(credential, case)
    else:
        response = credential.call(entry.method, entry.path, **entry.fields(case))
    story = f"{case.kind} about {case.user}: {response.status_code} {response.text[:500]}"
    expected = entry.statuses if case.kind in entry.allowed else (401,) if case.kind in INVALID else (403,)
    assert response.status_code in expected, story
    assert not any(uid in response.text for uid in uids), story

    shown = markers_in(response.text)
    assert all(world.may_read(case, marker, entry.across_users) for marker in shown), story
    if case.kind in entry.allowed and entry.shows:
        readable = {marker for marker in world.markers if world.may_read(case, marker, entry.across_users)}
        assert readable <= shown if entry.shows == "all" else shown, story
