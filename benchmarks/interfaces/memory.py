"""One installation that holds one person's memory, and the ways to call it."""

import asyncio
import json
import shlex
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from datetime import timedelta

from benchmarks.recall import GOODS, PLACES, USER, History, load
from lorelog import Client, Producer, Subscriber, SyncedView
from tests.support.api import Api, ApiTenant, ok
from tests.support.deployment import deployment, event
from tests.support.mcp import post_tool
from tests.support.oidc import Issuer
from tests.support.waiting import eventually

QUERY = "机房的交换机采购"
BYSTANDER = "wang_wei"  # has one event in either memory
_KNOWLEDGE = 14  # events


class Orders(History):
    """One event in fifty has a text. What else is known of the person is the same at any size."""

    def __init__(self, events):
        super().__init__(events - _KNOWLEDGE, months=24)

    def _approval(self, order):
        text = f"批准了{PLACES[order % len(PLACES)]}的{GOODS[order // 25 % len(GOODS)]}采购"
        return super()._approval(order) | ({"text": text} if order % 25 in (0, 12) else {})

    def _knowledge(self):
        told = [("preference", {"category": f"c{n}", "value": n}) for n in range(5)]
        told += [("fact", {"subject": place, "predicate": "负责人", "object": "王伟"}) for place in PLACES[:4]]
        told += [("profile", {"alias": "李经理"}), *[("refund", {})] * 4]
        for n, (kind, metadata) in enumerate(told):
            at = self.now - timedelta(days=20 + 40 * n)
            yield {"event_id": f"k{n}", "action_type": kind, "metadata": metadata, "timestamp": at.isoformat()}


class Memory:
    def __init__(self, deployment, role):
        self.deployment = deployment
        self.afterwards = ExitStack()  # closed after each row, off the clock
        self.results = defaultdict(list)  # by row
        self.responses = []
        self._secret = deployment.cli_json("key", "create", "--tenant", "bank", "--role", "admin")["api_key"]
        self._names = {"folder": deployment.folder, "role": role}
        (deployment.folder / "event.json").write_text(json.dumps(event("bank")))
        (deployment.folder / "jwks.json").write_text(json.dumps(Issuer().jwks))

    def start(self, role):
        self.afterwards.callback(self.deployment.start(role).stop)

    def first_recall(self):
        api = Api(self.deployment)
        self.afterwards.callback(api.role.stop)
        return api.credential(self._secret).post("/v1/recall", user_id=USER, query=QUERY)

    @contextmanager
    def serving(self):
        """All that follows needs this."""
        self.api = Api(self.deployment, "ingest", "notify", "derive")
        self.admin, tenant = self.api.credential(self._secret), ApiTenant(self.api, "bank")
        self.sdk = Client(self.api.url, self._secret, user_id=USER, timeout=300, retries=0, http=self.api.http)
        self._names["key"] = tenant.key("agent").key_id
        tenant.store({"user_id": BYSTANDER})
        eventually(lambda: not self.sdk.search(QUERY).degraded)
        self.api.http.event_hooks["response"].append(self.responses.append)
        with Producer("bank", settings=self.deployment.settings) as self.producer:
            yield

    def made(self, call):
        return self.results[f"Client.{call}"]

    def command(self, line):
        words = [word.format(**self._names) for word in shlex.split(line)]
        done = self.deployment.cli(*words, check=False, stdin="", api_url=self.api.url, api_key=self._secret)
        assert done.returncode == 0, f"lorelog {line}:\n{done.stdout[-3000:]}{done.stderr}"
        return done.stdout

    def program(self, code):
        variables = self.deployment.environment(api_url=self.api.url, api_key=self._secret)
        subprocess.run([sys.executable, "-c", code], env=variables, check=True)

    def tool(self, name, arguments):
        result = ok(post_tool(self.admin, name, arguments, user_id=USER))["result"]
        assert not result["isError"], result
        return result["structuredContent"]

    def first_bytes(self, path):
        with self.sdk.stream(path, {"user_id": USER}) as pieces:
            return next(pieces)

    def view(self):
        """With a client of its own, because its thread goes on making requests."""
        client = self.afterwards.enter_context(Client(self.api.url, self._secret, user_id=USER))
        return self.afterwards.enter_context(SyncedView(client))

    def first_change(self):
        async def listen():
            subscriber = Subscriber(f"{self.deployment.settings.kafka_group}-bot", settings=self.deployment.settings)
            await subscriber.run(lambda _: subscriber.stop())

        asyncio.run(listen())


@contextmanager
def memory(servers, events):
    with deployment(servers, embed_action_types="", webhook_allowed_networks="127.0.0.1/32") as made:
        load(made, made.tenant("bank", "Asia/Shanghai", "CNY"), Orders(events))
        role = f"analyst_{made.settings.kafka_group}"
        made.rows(f"create role {role}", superuser=True)
        try:
            yield Memory(made, role)
        finally:
            made.rows(f"drop owned by {role}", superuser=True)
            made.rows(f"drop role {role}", superuser=True)
