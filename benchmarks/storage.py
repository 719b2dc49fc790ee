"""Bytes per event in each store.

Two workloads go through Kafka and the real roles, each into a new installation: business actions without text, and
notes, which also get keywords and a vector. Ids are UUIDs, and a user has a hundred events over three months.
PostgreSQL's figure is the growth of every table with its indexes, after a plain VACUUM; the queues, which are empty by
then and whose room is used again, are shown apart. Kafka's is the size of the events and changes topics' logs, and
Weaviate's the growth of its folder after a clean stop, both for one replica. It starts servers of its own, to see
their folders.
"""

import argparse
import random
import uuid
from datetime import UTC, datetime, timedelta

from benchmarks.harness import hardware
from lorelog_sinks.postgres.storage import table_sizes
from tests.support.deployment import deployment
from tests.support.servers import private_servers
from tests.support.waiting import eventually

QUEUES = "outbox", "pending"
START = datetime(2026, 1, 1, tzinfo=UTC)
TEXTS = (
    "请在{}月把第{}号采购单的报价发给财务复核，供应商要求先付三成。",
    "In month {} I asked finance to check quote {} again.",
)


def events(count, notes):
    chance = random.Random(1)
    for number in range(count):
        fields = {
            "event_id": str(uuid.UUID(int=chance.getrandbits(128))),
            "tenant_id": "bank_a",
            "user_id": f"wechat:user-{chance.randrange(max(count // 100, 1)):06d}",
            "timestamp": (START + timedelta(days=90) * number / count).isoformat(),
        }
        if notes:
            yield fields | {"action_type": "note", "text": chance.choice(TEXTS).format(number % 12 + 1, number)}
        else:
            order = {"target_id": f"PO-2026-{chance.randrange(count):06d}", "amount": chance.randrange(10**6)}
            yield fields | order | {"action_type": "order", "currency": "CNY", "metadata": {"supplier": "华远科技"}}


def tables(made):
    async def measure():
        async with made.database.session("database_owner_url") as db:
            await db.execute("vacuum", timeout=3600)
            return await table_sizes(db)

    return made.call(measure())


def folder_bytes(folder, pattern):
    return sum(file.stat().st_size for file in folder.glob(pattern) if file.is_file())


def weaviate_bytes(servers):
    servers.stop("weaviate")
    size = folder_bytes(servers.site.home.folder("weaviate"), "data/lorelog_*/**/*")
    servers.start("weaviate")
    return size


def measure(servers, count, notes, store):
    with deployment(servers, vector_store=store) as made:
        made.tenant("bank_a")
        before = tables(made)
        roles = made.start("ingest", "notify", "derive")
        batch = list(events(count, notes))
        for start in range(0, count, 20_000):
            made.ingested(batch[start : start + 20_000])
        assert made.flush() == count * notes
        eventually(lambda: not any(made.value(f"select count(*) from {queue}") for queue in QUEUES), 600, pause=0.5)
        roles.stop()
        assert made.value("select count(*) from user_actions") == count
        grown = {table: size - before.get(table, 0) for table, size in tables(made).items()}
        queues = sum(grown.pop(queue) for queue in QUEUES)
        sizes = {"PostgreSQL": sum(grown.values())}
        sizes |= {f"  {table}": size for table, size in grown.items() if size >= count}
        sizes["PostgreSQL's empty queues"] = queues
        for kind, topic in ("events", made.settings.events_topic), ("changes", made.settings.changes_topic):
            sizes[f"Kafka, {kind}"] = folder_bytes(servers.site.home.folder("kafka"), f"data/{topic}-*/*.log")
        if notes and store == "weaviate":
            sizes["Weaviate"] = weaviate_bytes(servers)
    print(f"\n{count:,} {'notes' if notes else 'actions'}, bytes per event")
    for name, size in sizes.items():
        print(f"  {name:28}{size / count:8,.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=200_000)
    parser.add_argument("--notes", type=int, default=20_000)
    parser.add_argument("--store", choices=["weaviate", "pgvector"], default="weaviate")
    options = parser.parse_args()
    print(hardware(), flush=True)
    with private_servers(["kafka", "postgres", *["weaviate"] * (options.store == "weaviate")]) as servers:
        measure(servers, options.actions, False, options.store)
        measure(servers, options.notes, True, options.store)


if __name__ == "__main__":
    main()
