"""The time from publishing a quiet tenant's text until its vector can be found, alone and beside backfills.

The index interval is one second, in place of five minutes, so that the wait which a backfill adds is not lost in it.
"""

import argparse
import random
import statistics
import time
from itertools import count

from benchmarks.harness import installation
from tests.support.deployment import event
from tests.support.scan import count_vectors, tenant_number
from tests.support.waiting import eventually

INTERVAL = 1
_AT_ONCE = 50_000  # within the producer's buffer
_SUBJECTS = ("机房交换机", "办公椅", "年度审计服务", "差旅报销", "server licences", "laptops", "the courier contract")
_numbers = count()


def note(tenant):
    number = next(_numbers)  # Equal texts would be embedded once.
    text = f"批准了{_SUBJECTS[number % len(_SUBJECTS)]}的采购，单号 PO-{number}"
    return event(tenant, user_id=f"u{number % 1000}", action_type="note", text=text)


def waits(running, tenant, samples):
    number, rng, seconds = tenant_number(running, tenant), random.Random(1), []
    done = "select count(*) from search_terms where tenant = $1"  # written once the vector can be found
    for _ in range(samples):
        time.sleep(rng.random() / 2)  # Or each text would meet the role's clock at the same point.
        before, start = running.value(done, number), time.monotonic()
        running.publish([note(tenant)])
        eventually(lambda before=before: running.value(done, number) > before, 600)
        seconds.append(time.monotonic() - start)
    return seconds


def backlogs(running):
    statement = "select count(distinct tenant), count(*) from pending where stage = 'index'"
    return running.rows(statement)[0]


def report(name, seconds, alone):
    median = statistics.median(seconds)
    print(f"{name}: median {median:.2f} s, worst {max(seconds):.2f} s; {median / statistics.median(alone):.2f} x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=200_000, help="in each of the two backfills")
    parser.add_argument("--tenants", type=int, default=20, help="that share the second")
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--store", choices=["weaviate", "pgvector"], default="weaviate")
    options = parser.parse_args()
    with installation(vector_store=options.store, index_interval=INTERVAL) as running:
        quiet = running.tenant()
        running.start("ingest", "notify")
        index = running.start("index")
        waits(running, quiet, 1)  # makes its shard
        report("alone", alone := waits(running, quiet, options.samples), alone)
        for added in 1, options.tenants:
            busy = [running.tenant() for _ in range(added)]
            for start in range(0, options.texts, _AT_ONCE):
                running.publish(note(busy[n % added]) for n in range(start, min(start + _AT_ONCE, options.texts)))
            running.ingested()
            tenants, texts = backlogs(running)
            report(f"beside {texts:,} texts of {tenants} tenants", waits(running, quiet, options.samples), alone)
            if not backlogs(running)[1]:
                raise SystemExit("The backfill ended before the measurement did. Raise --texts.")
        print(f"embedded in finished turns: {index.metric('lorelog_embeddings_total'):,.0f}")
        assert count_vectors(running, tenant_number(running, quiet)) == 1 + 3 * options.samples


if __name__ == "__main__":
    main()
