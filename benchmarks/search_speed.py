"""The speed of search through HTTP, with access control and audit on. Each part runs on an installation of its own.

peers: the same texts and questions go to Lorelog, mem0 and LangGraph's PostgreSQL store, one after the other, with
the same model. The peers run in process, first on sentence-transformers and then on our encoder. Adds are timed from
the first text handed over until all can be found by meaning: for Lorelog through HTTP, Kafka, PostgreSQL and the
index role. No question is asked twice in a timed pass, and Lorelog caches none.
large: one user with 100,000 short texts, who also writes between searches.
users: the API's resident memory while each of 100,000 users is searched once.
"""

import argparse
import json
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness import hardware, latencies, percentile, summary
from benchmarks.peers.install import peer_python
from benchmarks.searching import Client, read_locomo, store
from tests.support.api import Api
from tests.support.deployment import ROOT, deployment
from tests.support.searching import note
from tests.support.servers import shared_servers
from tests.support.waiting import eventually

CALLERS = 16
PEER_PACKAGES = (
    "mem0ai==2.2.1",
    "langchain==1.*",  # mem0 takes an encoder of one's own only in this form
    "langgraph==1.3.6",
    "langgraph-checkpoint-postgres==3.3.1",
    "psycopg[binary,pool]==3.3.11",
    "sentence-transformers==6.3.0",
    "torch==2.16.0",
    "onnxruntime==1.32.0",
    "msgspec",
)
QUIET = {"MEM0_TELEMETRY": "False", "LANGSMITH_TRACING": "false", "HF_HUB_DISABLE_TELEMETRY": "1"}
WHO = "I", "We", "My sister", "The team", "Our supplier", "The auditor", "A customer", "My neighbour"
DID = "ordered", "returned", "repaired", "praised", "lost", "compared", "insured", "sold", "borrowed", "photographed"
WHAT = "a bicycle", "two printers", "the piano", "a tent", "the server", "a camera", "some wine", "a sofa", "the van"
WHERE = "Lisbon", "Chengdu", "Oslo", "Nairobi", "Lima", "Osaka", "Perth", "Quebec", "Suzhou", "Turin", "Hanoi"


def sentence(chance):
    return "{} {} {} in {}".format(*map(chance.choice, (WHO, DID, WHAT, WHERE))) + f" for {chance.randrange(5, 999)}"


def question(chance):
    return "Who {} {} in {}?".format(*map(chance.choice, (DID, WHAT, WHERE)))


def chat(chance, user_id, count):
    return [
        {"user_id": user_id, "action_type": "message", "session_id": f"s{turn // 20}", "text": sentence(chance)}
        | {"timestamp": 1_700_000_000 + turn * 600}
        for turn in range(count)
    ]


def peers(servers, options):
    chance = random.Random(1)
    if options.locomo:
        talks = read_locomo(options.locomo)
        turns = [turn for talk in talks for turn in talk.turns]
        queries = [(talk.user_id, asked.text) for talk in talks for asked in talk.questions]
    else:
        turns = [turn for user in range(5) for turn in chat(chance, f"u{user}", 550)]
        queries = list(dict.fromkeys((f"u{number % 5}", question(chance)) for number in range(800)))
    turns, queries = turns[: options.texts], chance.sample(queries, len(queries))
    users = {turn["user_id"] for turn in turns}
    queries = [asked for asked in queries if asked[0] in users][: options.queries]
    print(f"{len(turns):,} texts of {len(users)} users, {len(queries)} questions")
    ours = report("Lorelog", lorelog(servers, turns, queries))
    for runtime, label in ("usual", "sentence-transformers"), ("ours", "our encoder"):
        results = [report(f"{name}, {label}", peer(servers, name, runtime, turns, queries)) for name in options.peers]
        if not results:
            break
        targets = [f" (target {target})" if runtime == "usual" else "" for target in ("0.5 at most", 4, 2)]
        p50 = percentile(ours["milliseconds"], 0.5) / min(percentile(result["milliseconds"], 0.5) for result in results)
        adds, searches = (ours[name] / max(result[name] for result in results) for name in ("adds", "searches"))
        print(
            f"Against the better peer on {label}: p50 x{p50:.2f}{targets[0]}, adds x{adds:.1f}{targets[1]}, "
            f"searches x{searches:.1f}{targets[2]}"
        )


def report(name, result):
    assert result["answered"] > 0.9 * len(result["milliseconds"]), f"{name} answered only {result['answered']}"
    print(
        f"{name:34} {result['adds']:5.0f} adds/s; {summary(result['milliseconds'])}; "
        f"{result['searches']:.0f} searches/s with {CALLERS} callers",
        flush=True,
    )
    return result


def lorelog(servers, turns, queries):
    with deployment(servers) as running:
        tenant = Api(running).tenant()
        running.start("ingest", "notify", "index", index_interval=0.05)
        client, admin = Client(tenant), tenant.admin

        def add(events):
            for first in range(0, len(events), 1000):
                admin.write(*events[first : first + 1000])
            eventually(lambda: not running.value("select exists (select from pending where stage = 'index')"), 600)

        add([note(f"Warming up, step {number}.", user_id="warm-up") for number in range(50)])
        start = time.perf_counter()
        add(turns)
        adds = len(turns) / (time.perf_counter() - start)
        assert running.value("select count(*) from search_terms") == len(turns) + 50
        running.rows("analyze", superuser=True)
        for user_id in dict(queries):
            client.search(user_id, "warming up")
        answers = []
        milliseconds = latencies(lambda asked: answers.append(client.search(*asked)), queries)
        with ThreadPoolExecutor(CALLERS) as callers:
            list(callers.map(lambda number: client.search("warm-up", f"step {number}"), range(10 * CALLERS)))
            start = time.perf_counter()
            list(callers.map(lambda asked: client.search(*asked), queries))
        searches = len(queries) / (time.perf_counter() - start)
        return {"adds": adds, "milliseconds": milliseconds, "searches": searches, "answered": sum(map(bool, answers))}


def peer(servers, name, runtime, turns, queries):
    python, texts = peer_python("stores", *PEER_PACKAGES), {}
    for turn in turns:
        speaker = turn.get("metadata", {}).get("speaker")
        texts.setdefault(turn["user_id"], []).append(f"{speaker}: {turn['text']}" if speaker else turn["text"])
    with deployment(servers, migrated=False, kafka_brokers="") as running:
        settings, path = running.settings, running.folder / "job.json"
        job = {"url": settings.database_owner_url, "model": settings.embedding_model, "dimensions": 384}
        path.write_text(json.dumps(job | {"texts": texts, "queries": queries}), "utf-8")
        own = {"MEM0_DIR": str(running.folder), "PYTHONPATH": f"{ROOT / 'schemas'}:{ROOT / 'sinks'}"}
        command = [python, "-P", Path(__file__).with_name("peers") / "stores.py", name, runtime, path]
        done = subprocess.run(command, env=running.environment() | QUIET | own, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout.splitlines()[-1])


def large(servers, options):
    chance = random.Random(2)
    with deployment(servers) as running:
        tenant = Api(running, "ingest").tenant()
        store(tenant, chat(chance, "li_na", options.large))
        running.rows("vacuum analyze", superuser=True)
        client, queries = Client(tenant), [question(chance) for _ in range(options.queries)]

        def search(query, **filters):
            items, asked = client.search("li_na", query, **filters), [p for p in DID + WHAT + WHERE if p in query]
            # Perhaps no text has all three parts.
            assert any(sum(part in item["text"] for part in asked) >= 2 for item in items), query

        def after_a_write(query):
            tenant.store(note(sentence(chance)))
            return latencies(search, [query])[0]

        print(f"A user with {options.large:,} texts; the first search takes {latencies(search, queries[:1])[0]:.0f} ms")
        print(f"  {summary(latencies(search, queries))} (target: p95 under 40 ms)")
        print(f"  each right after a write: {summary([after_a_write(query) for query in queries[:100]])}")
        since = 1_700_000_000 + options.large * 600 * 9 // 10
        print(f"  within the last tenth: {summary(latencies(lambda query: search(query, since=since), queries[:100]))}")


def users(servers, options):
    with deployment(servers) as running:
        running.start("ingest")
        tenant = Api(running).tenant()
        store(tenant, [note(f"I live in {WHERE[n % len(WHERE)]}.", user_id=f"u{n}") for n in range(options.users)])
        client, process = Client(tenant), psutil.Process(tenant.api.role.process.pid)
        print(f"The API's memory, as {options.users:,} users are searched (target: it levels off):")
        with ThreadPoolExecutor(CALLERS) as callers:
            for tenth in range(10):
                numbers = range(options.users * tenth // 10, options.users * (tenth + 1) // 10)
                assert all(callers.map(lambda n: client.search(f"u{n}", WHERE[n % len(WHERE)]), numbers))
                print(f"  {numbers.stop:7,} users: {process.memory_info().rss >> 20} MB", flush=True)


def main():
    parts = {part.__name__: part for part in (peers, large, users)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--locomo", type=Path, help="LoCoMo's JSON file, in place of made-up sentences")
    parser.add_argument("--peers", nargs="*", choices=["mem0", "langgraph"], default=["mem0", "langgraph"])
    parser.add_argument("--texts", type=int, default=3000, help="at most, for the peers")
    parser.add_argument("--queries", type=int, default=500)
    parser.add_argument("--large", type=int, default=100_000)
    parser.add_argument("--users", type=int, default=100_000)
    options = parser.parse_args()
    print(hardware(), flush=True)
    with shared_servers() as servers:
        for name in options.parts:
            parts[name](servers, options)


if __name__ == "__main__":
    main()
