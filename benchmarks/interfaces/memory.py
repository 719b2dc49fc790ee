"""One installation that holds one person's memory, and the ways to call it."""

import json
import shlex
from collections import defaultdict
from contextlib import contextmanager
from datetime import timedelta

from benchmarks.harness import installation
from benchmarks.interfaces.rows import BYSTANDER
from benchmarks.recall import GOODS, PLACES, USER, History, load
from lorelog.client import Client
from tests.support.api import Api, ApiTenant, ok
from tests.support.deployment import event
from tests.support.mcp import post_tool
from tests.support.oidc import Issuer

_KNOWLEDGE = 10  # events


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
        for n, (kind, metadata) in enumerate([*told, ("profile", {"alias": "李经理"})]):
            at = self.now - timedelta(days=20, hours=n)
            yield {"event_id": f"k{n}", "action_type": kind, "metadata": metadata, "timestamp": at.isoformat()}


class Memory:
    def __init__(self, deployment, role):
        self.deployment = deployment
        self.api = Api(deployment, "ingest", "notify", "derive")
        tenant = ApiTenant(self.api, "bank")
        self.admin = tenant.admin
        self.sdk = Client(self.api.url, self.admin.secret, user_id=USER, timeout=300, retries=0, http=self.api.http)
        self.results = defaultdict(list)  # of the calls, by row
        self.responses = []
        self.api.http.event_hooks["response"].append(self.responses.append)
        self._names = {"folder": deployment.folder, "role": role, "key": tenant.key("agent").key_id}
        tenant.store({"user_id": BYSTANDER})
        (deployment.folder / "event.json").write_text(json.dumps(event("bank")))
        (deployment.folder / "jwks.json").write_text(json.dumps(Issuer().jwks))

    def command(self, line):
        words = [word.format(**self._names) for word in shlex.split(line)]
        done = self.deployment.cli(*words, check=False, stdin="", api_url=self.api.url, api_key=self.admin.secret)
        assert done.returncode == 0, f"lorelog {line}:\n{done.stdout[-3000:]}{done.stderr}"
        return done.stdout

    def tool(self, name, arguments):
        result = ok(post_tool(self.admin, name, arguments, user_id=USER))["result"]
        assert not result["isError"], result
        return result["structuredContent"]

    def first_bytes(self, path):
        with self.sdk.stream(path, {"user_id": USER}) as pieces:
            return next(pieces)


@contextmanager
def memory(events):
    with installation(embed_action_types="", webhook_allowed_networks="127.0.0.1/32") as deployment:
        load(deployment, deployment.tenant("bank", "Asia/Shanghai", "CNY"), Orders(events))
        role = f"analyst_{deployment.settings.kafka_group}"
        deployment.rows(f"create role {role}", superuser=True)
        try:
            yield Memory(deployment, role)
        finally:
            deployment.rows(f"drop owned by {role}", superuser=True)
            deployment.rows(f"drop role {role}", superuser=True)
