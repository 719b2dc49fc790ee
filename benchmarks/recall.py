"""The three stages of a session's start, for one user with a very long history.

The user has `--actions` events over the last `--months` months: purchase orders that are created, viewed and approved,
one in a hundred with a text, beside notes, preferences and a profile. All of them go through Kafka and ingest. Only
events with a text are embedded, unless `--summaries` adds every approval as the default settings do; that takes many
minutes more. Calls go through HTTP one at a time with an agent's key, with policy, audit and traces on, and each answer
is checked. Stage 1 is measured without Redis and with it. Each request of stage 2 names another order.
"""

import argparse
import json
import random
import time
from datetime import UTC, datetime, timedelta
from itertools import islice

from benchmarks.harness import installation, latencies, peak_megabytes, percentile, summary
from tests.support.api import Api, ApiTenant
from tests.support.waiting import eventually

USER = "li_na"
GOODS = ("交换机", "路由器", "服务器", "打印机", "办公椅", "投影仪", "笔记本电脑", "空调", "显示器", "软件许可")
PLACES = ("机房", "财务部", "上海分行", "培训中心", "客服中心", "深圳支行", "档案室")
STEPS = ("create", "view", "view", "approval")
TEXT_EVERY = 25  # orders


class History:
    def __init__(self, actions, months):
        self.now = datetime.now(UTC)
        self.orders = actions // len(STEPS)
        self._start = self.now - timedelta(days=months * 365 / 12)
        self._pace = (self.now - timedelta(days=2) - self._start) / self.orders

    def target(self, order):
        return f"PO-2026-{order:07}"

    def wait(self, order):
        return timedelta(minutes=30 + order * 7919 % 2400)

    def approved_at(self, order):
        return self._start + order * self._pace + self.wait(order)

    def events(self):
        for order in range(self.orders):
            made, wait = self._start + order * self._pace, self.wait(order)
            for step, kind in enumerate(STEPS):
                at = made + wait * step / (len(STEPS) - 1)
                event = {"event_id": f"{order}-{step}", "action_type": kind, "timestamp": at.isoformat()}
                yield event | {"target_id": self.target(order)} | (self._approval(order) if kind == "approval" else {})
        yield from self._knowledge()

    def _approval(self, order):
        fields = {"status": "approved", "amount": 500 + order % 90_000, "metadata": {"supplier": f"供应商{order % 97}"}}
        if order % TEXT_EVERY == 0:
            kind = order // TEXT_EVERY
            fields["text"] = f"批准了{PLACES[kind % len(PLACES)]}的{GOODS[kind % len(GOODS)]}采购"
        return fields

    def _knowledge(self):
        told = [{"action_type": "profile", "metadata": {"alias": "李经理", "department": "采购部", "rank": "M2"}}]
        told += [{"action_type": "preference", "metadata": {"category": f"c{n % 8}", "value": n}} for n in range(40)]
        told += [{"action_type": "note", "text": f"{place}买{goods}要三家比价"} for place in PLACES for goods in GOODS]
        for n, event in enumerate(told):
            yield event | {"event_id": f"k{n}", "timestamp": (self._start + timedelta(hours=n)).isoformat()}


def load(deployment, tenant, history):
    began, worker = time.perf_counter(), deployment.start("ingest", "notify", "derive")
    records = (json.dumps(event | {"tenant_id": tenant, "user_id": USER}).encode() for event in history.events())
    while chunk := list(islice(records, 100_000)):
        deployment.publish(chunk)
    deployment.ingested()
    embedded = deployment.flush()
    eventually(lambda: not deployment.value("select count(*) from pending"), 600)
    worker.stop()
    deployment.rows("vacuum analyze", superuser=True)  # as autovacuum would have, over those months
    stored = deployment.value("select count(*) from user_actions")
    assert stored >= history.orders * len(STEPS), stored
    print(f"{stored:,} actions stored and {embedded:,} embedded in {time.perf_counter() - began:.0f} s", flush=True)


def measure(name, call, arguments, target=None):
    first, *_ = latencies(call, arguments[:10])
    spent = latencies(call, arguments[10:])
    verdict = f"; target p95 {target} ms: {'met' if percentile(spent, 0.95) < target else 'MISSED'}" if target else ""
    print(f"{name}: {summary(spent)} (first call {first:.0f} ms){verdict}", flush=True)


def stage_one(agent, name, calls):
    def call(_):
        answer = agent.get("/v1/profile", user_id=USER)
        assert (answer["alias"], len(answer["preferences"]), len(answer["recent"])) == ("李经理", 8, 10), answer

    measure(f"stage 1, {name}", call, range(calls), 10)


def stage_two(agent, history, name, calls):
    def by_id(order):
        answer = agent.post("/v1/recall", user_id=USER, query=f"查采购单{history.target(order)}")
        kinds = [item["kind"] for item in answer["items"]]
        assert answer["items"][0]["event_id"] == f"{order}-3", answer
        assert (kinds.count("timeline"), kinds.count("similar"), answer["degraded"]) == (4, 5, False), answer

    def by_words(n):
        goods = GOODS[n % len(GOODS)]
        answer = agent.post(
            "/v1/recall", user_id=USER, query=f"上个月{PLACES[n % len(PLACES)]}买{n}台{goods}有什么要求"
        )
        assert any(item["kind"] == "relevant" and goods in item["text"] for item in answer["items"]), answer

    orders = random.Random(1).choices(range(0, history.orders, TEXT_EVERY), k=calls)
    measure(f"stage 2, an order number, {name}", by_id, orders, 50)
    measure(f"stage 2, words and a date, {name}", by_words, range(calls), 50)


def stage_three(agent, history, calls):
    since = history.now - timedelta(days=30)
    waits = [history.wait(n).total_seconds() for n in range(history.orders) if history.approved_at(n) >= since]
    period = {"user_id": USER, "since": since.isoformat()}

    def call(_):
        [item] = agent.post("/v1/insights", from_action="create", to_action="approval", **period)["items"]
        assert item["count"] == len(waits), item
        assert abs(item["avg_seconds"] - sum(waits) / len(waits)) < 0.001, item

    def total(_):
        assert agent.post("/v1/aggregate", action_type="approval", **period)["count"] == len(waits)

    def last_three(_):
        assert agent.post("/v1/aggregate", user_id=USER, action_type="approval", last=3)["count"] == 3

    measure(f"stage 3, {len(waits):,} spans in 30 days", call, range(calls), 300)
    measure("the sum of those approvals", total, range(calls))
    measure("the sum of the last three", last_three, range(calls))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=2_000_000)
    parser.add_argument("--months", type=int, default=24)
    parser.add_argument("--calls", type=int, default=300)
    parser.add_argument("--summaries", action="store_true")
    options = parser.parse_args()
    history, calls = History(options.actions, options.months), options.calls + 10
    with installation(**({} if options.summaries else {"embed_action_types": ""})) as deployment:
        tenant = deployment.tenant("bank", "Asia/Shanghai", "CNY")
        load(deployment, tenant, history)
        for name, settings in ("without Redis", {"redis_url": ""}), ("with Redis", {}):
            api = Api(deployment, **settings)
            agent = ApiTenant(api, tenant).key("agent")
            stage_two(agent, history, name, calls)  # first, because it waits for the model to load
            stage_one(agent, name, calls)
            if not settings:
                stage_three(agent, history, options.calls // 6 + 10)
                print(f"the API's peak memory: {peak_megabytes(api.role.process.pid)} MB")
            api.role.stop()


if __name__ == "__main__":
    main()
