"""What the SDK covers, imports and promises to type checkers."""

import inspect
import json
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import httpx
import pytest

import lorelog
from lorelog import AsyncClient, Client, Halt, Rejected, ServerError
from lorelog.transport import call
from lorelog_server.features import all_routes
from lorelog_server.http.route import Route

# These have no JSON answer: the name that covers each.
STREAMS = {"/v1/changes/stream": "stream", "/v1/export": "export"}
NOT_FOR_THE_SDK = {"content_type"}


def every_argument(method):
    """A value for each parameter, also for those that a TypedDict lists."""
    hints = get_type_hints(method)
    names = []
    for name, parameter in list(inspect.signature(method).parameters.items())[1:]:
        unpacked = parameter.kind is parameter.VAR_KEYWORD
        names += get_type_hints(get_args(hints[name])[0]) if unpacked else [name]
    special = {"events": {}, "content": b"", "metadata": {}, "attributes": {}}
    return {name: special.get(name, "x") for name in names}


def test_every_route_and_parameter_has_a_call(wire):
    sent = {}
    client = Client("http://lorelog.test", "key", http=httpx.Client(transport=wire))
    for name in dir(Client):
        if isinstance(inspect.getattr_static(Client, name), call):
            wire.faults = [httpx.Response(500)]
            with pytest.raises(ServerError):
                getattr(client, name)(**every_argument(getattr(Client, name)))
            request = wire.requests[-1]
            body = json.loads(request.content or "[]")
            fields = sent.setdefault((request.method, request.url.path), set())
            fields.update(request.url.params, body if isinstance(body, dict) else ())
    routes = [route for route in all_routes() if isinstance(route, Route)]
    served = {
        (route.method, route.path): set(route.request_type.__struct_fields__) - NOT_FOR_THE_SDK
        for route in routes
        if not hasattr(Client, STREAMS.get(route.path, ""))
    }
    assert sent == served, "give it a call in sdk/lorelog/calls/"


def test_the_clients_bring_no_server_library():
    # httpx imports its own command line if click and rich happen to be installed, as they are not beside the SDK alone.
    program = """
import sys
sys.modules["httpx._main"] = None
before = set(sys.modules)
from lorelog import AsyncClient, Client
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    imported = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    optional = {"anyio", "brotli", "certifi", "idna", "sniffio", "typing_extensions", "zstandard"}  # httpx's own
    assert {name for name in imported - optional if not name.startswith("_")} == {
        "httpx",
        "lorelog",
        "lorelog_schemas",
        "msgspec",
    }


def test_every_exported_name_exists():
    for names in lorelog._HOMES.values():
        for name in names:
            assert getattr(lorelog, name).__name__ == name
    assert inspect.iscoroutinefunction(AsyncClient.search)
    assert "max_tokens" in inspect.signature(Client("http://lorelog.test", "key").recall).parameters


def test_type_checkers_see_both_clients(tmp_path):
    program = tmp_path / "use.py"
    program.write_text("""
from decimal import Decimal
from typing import assert_type
from lorelog import AsyncClient, Client
from lorelog_schemas.api.actions import Action

def blocking(client: Client) -> Decimal | None:
    assert_type(client.for_user("u").search("x", since="2026-01-01").found, bool)
    assert_type(next(client.paginate(client.actions, status=["a"])), Action)
    client.actions(statsu="a")  # type: ignore[call-arg]
    return client.aggregate().items[0].sum

async def awaiting(client: AsyncClient) -> None:
    assert_type((await client.recall("x")).context, str)
    assert_type(await anext(client.paginate(client.actions, limit=5)), Action)
    await client.remember(5)  # type: ignore[arg-type]
""")
    command = [sys.executable, "-m", "mypy", program]
    checked = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


def test_settings_come_from_arguments_then_variables_then_the_file(api, tenant, tmp_path, monkeypatch):
    monkeypatch.setenv("LORELOG_HOME", str(tmp_path))
    monkeypatch.delenv("LORELOG_API_URL", raising=False)
    monkeypatch.delenv("LORELOG_API_KEY", raising=False)
    with pytest.raises(Halt, match="LORELOG_API_URL is not set"):
        Client()
    with pytest.raises(Halt, match="LORELOG_API_KEY is not set"):
        Client(api.url)
    with pytest.raises(Rejected, match="https://HOST"):
        Client("localhost:8000", "key")
    (tmp_path / "env").write_text(f"LORELOG_API_URL={api.url}/\nLORELOG_API_KEY={tenant.admin.secret}\n")
    assert Client().me().roles == ["admin"]
    monkeypatch.setenv("LORELOG_API_KEY", tenant.key("producer").secret)
    assert Client().me().roles == ["producer"]
    assert Client(api_key=tenant.key("agent").secret).me().roles == ["agent"]
