"""A device and a webhook receiver that share no code with the product."""

import json
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import httpx

from lorelog_sinks.postgres.outbox import Notice, record_changes
from lorelog_sinks.postgres.people import find_person
from lorelog_sinks.postgres.tenants import require_tenant
from tests.support.waiting import eventually


class Device:
    """Reads one connection of the stream in a thread. Returns once it is open."""

    def __init__(self, credential, last_event_id=None, **query):
        self.changes, self.cursors, self.heartbeats, self.cursor = [], [], 0, last_event_id
        headers = credential.headers | ({"Last-Event-ID": last_event_id} if last_event_id else {})
        self._http = httpx.Client(base_url=credential.api.url, timeout=120, trust_env=False)
        request = self._http.build_request("GET", "/v1/changes/stream", params=query, headers=headers)
        self.response = self._http.send(request, stream=True)
        assert self.response.status_code == 200, self.response.read()
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()
        eventually(lambda: self.heartbeats)

    def _read(self):
        with suppress(httpx.TransportError):
            frame = {}
            for line in self.response.iter_lines():
                if line:
                    name, _, value = line.partition(": ")
                    frame[name] = value
                    continue
                self.cursor = frame.get("id", self.cursor)
                self.heartbeats += "" in frame
                if "data" in frame:
                    self.cursors.append(self.cursor)
                    self.changes.append(json.loads(frame["data"]))
                frame = {}

    def wait(self, count):
        eventually(lambda: len(self.changes) >= count)
        return self.changes

    def wait_for(self, name):
        """Until a change with this event id or type has come. Returns the names of all."""
        eventually(lambda: name in names(self.changes))
        return names(self.changes)

    def wait_ended(self):
        eventually(lambda: not self._thread.is_alive())

    def close(self):
        with suppress(OSError):
            self.response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        self.wait_ended()
        self._http.close()


def names(changes):
    return [change["type"] if change["type"].startswith("memory.") else change["event_id"] for change in changes]


def poll(credential, cursor=None, **query):
    """All changes that there are, and the last cursor."""
    changes = []
    while True:
        page = credential.get("/v1/changes", **query, **({"cursor": cursor} if cursor else {}))
        changes, cursor = changes + page["items"], page["next_cursor"]
        if not page["more"]:
            return changes, cursor


def derived(tenant, user_id="li_na", **fields):
    """Commits a change without Kafka."""
    deployment = tenant.api.deployment

    async def record():
        async with deployment.database.transaction() as db:
            found = await require_tenant(db, tenant.name)
            person = await find_person(db, found.id, user_id)
            uid = person.uids[user_id]
            await record_changes(db, found, {uid: person}, "memory.derived", [Notice(uid, **fields)])

    deployment.call(record())


class Received(NamedTuple):
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """A loopback server. `answer(request)` gives the status, and optionally headers and a body."""

    def __init__(self, answer=lambda _: (200,), host="127.0.0.1", tls=None):
        self.answer, self.requests, self.accepted, self.connections = answer, [], [], 0
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def setup(self):
                receiver.connections += 1
                super().setup()

            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                receiver.requests.append(request := Received(dict(self.headers), body, time.time()))
                with suppress(OSError):
                    self._reply(request, *receiver.answer(request))

            def _reply(self, request, status, headers=None, body=b""):
                if status == 200:
                    receiver.accepted.append(request)
                self.send_response(status)
                for name, value in ((headers or {}) | {"content-length": len(body)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer((host, 0), Handler)
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{host}:{self.server.server_port}/hook"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def wait(self, count):
        """The changes of the standard webhooks that it has accepted."""
        eventually(lambda: len(self.accepted) >= count)
        return [request.json["data"] for request in self.accepted]

    def close(self):
        self.server.shutdown()
        self.server.server_close()
