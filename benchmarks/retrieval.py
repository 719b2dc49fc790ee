"""How well search finds, and how well it refuses: through HTTP, with default settings, access control and audit.

LoCoMo (Maharana et al., 2024): one memory for each turn. Recall is the mean share of a question's evidence turns in
the top 10, and a refused question counts as 0. For the gate, each question is also put to one other conversation.
Orders: Chinese purchase orders that differ in little but their number. Everyday: model-labelled queries, most without
a word in common with their memory, among five memories. Topics: model-labelled requests to small, uniform and mixed
memories, in a half that the gate was tuned on and one that it was not. MemoryBank (Zhong et al., 2023) has no answers,
so its results are printed to be read. No figure depends on the machine's load.
"""

import argparse
import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

from benchmarks.harness import installation
from benchmarks.searching import Client, read_locomo, store
from tests.support import topics
from tests.support.api import Api
from tests.support.everyday import MEMORIES, UNRELATED
from tests.support.searching import note

GOODS = "交换机", "笔记本电脑", "办公桌椅", "打印耗材", "服务器", "会议室投影仪", "保洁服务", "软件许可"
SUPPLIERS = "华远科技", "东方办公", "恒信电子", "天成贸易", "瑞丰信息"


def locomo(tenant, path, rerank):
    talks, client = read_locomo(path), Client(tenant)
    store(tenant, [turn for talk in talks for turn in talk.turns])
    own = [(talk.user_id, question) for talk in talks for question in talk.questions]
    foreign = [
        (talks[(place + 1 + number % (len(talks) - 1)) % len(talks)].user_id, question)
        for place, talk in enumerate(talks)
        for number, question in enumerate(talk.questions)
    ]

    def ask(pairs, wording, **options):
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda pair: client.search(pair[0], getattr(pair[1], wording), **options), pairs))
        shares = [
            len(question.evidence & {item["event_id"] for item in items}) / len(question.evidence)
            for (_, question), items in zip(pairs, answers, strict=True)
        ]
        return mean(shares), mean(map(bool, answers))

    print(f"LoCoMo: {len(talks)} conversations, {len(own)} questions")
    recall, passed = ask(own, "text")
    print(f"  recall@10 {recall:.3f} (target 0.77)")
    print(f"  the gate passes {passed:.1%} (target 96%), and refuses {1 - ask(foreign, 'text')[1]:.1%} (target 85%)")
    (nameless, passed), refused = ask(own, "nameless"), 1 - ask(foreign, "nameless")[1]
    print(f"  without names: recall@10 {nameless:.3f}; the gate passes {passed:.1%}, and refuses {refused:.1%}")
    if rerank:
        reranked, _ = ask(own, "text", rerank=True)
        print(f"  with the reranker: recall@10 {reranked:.3f}, {reranked - recall:+.3f} (target +0.02)")


def orders(tenant, count, asked):
    chance, client = random.Random(1), Client(tenant)
    numbers = [f"PO-2026-{number:05}" for number in range(count + asked)]
    chance.shuffle(numbers)
    texts = {n: f"批准了采购单{n}，向{chance.choice(SUPPLIERS)}采购{chance.choice(GOODS)}" for n in numbers[:count]}
    store(tenant, [{"action_type": "approval", "event_id": number, "text": text} for number, text in texts.items()])
    forms = "{}", "查采购单{}", "{}的供应商是谁？", "status of {}?"
    queries = [(number, chance.choice(forms).format(number)) for number in numbers]
    firsts = [[i["event_id"] for i in client.search("li_na", query)[:1]] == [n] for n, query in queries[:count][:asked]]
    refused = [not client.search("li_na", query) for _, query in queries[count:]]
    print(f"Orders: among {count:,}, {sum(firsts)} of {len(firsts)} numbers find their order first (target: all)")
    print(f"  {sum(refused)} of {len(refused)} unknown numbers find nothing")


def everyday(tenant):
    chance, client = random.Random(1), Client(tenant)
    others = {text: chance.sample([other for other in MEMORIES if other != text], 4) for text in MEMORIES}
    store(tenant, [note(text, user_id=wanted) for wanted in MEMORIES for text in (wanted, *others[wanted])])
    firsts = [
        [item["text"] for item in client.search(wanted, query)[:1]] == [wanted]
        for wanted, queries in MEMORIES.items()
        for query in queries
    ]
    refused = [not client.search(user_id, query) for user_id in MEMORIES for query in UNRELATED]
    print(f"Everyday: {mean(firsts):.1%} of {len(firsts)} queries find their memory first")
    print(f"  {mean(refused):.1%} of {len(refused)} unrelated queries find nothing")


def shapes(tenant, count):
    client = Client(tenant)
    groups = {(half, shape): topics.people(half, shape, count) for half in topics.HALVES for shape in topics.SHAPES}
    store(tenant, [event for persons in groups.values() for person in persons for event in person.events])
    print(f"Topics: {count} people a row")
    print(f"  {'':34}right first, right found, unrelated first, unrelated anywhere; unrelated queries that pass")
    for (half, shape), persons in groups.items():
        figures = topics.judge(persons, lambda person, query: [i["text"] for i in client.search(person.user_id, query)])
        print(f"  {half:9}{shape:24}", *(f"{share:12.1%}" for share in figures), flush=True)


def memorybank(tenant, path, questions_path):
    turns = [
        {"user_id": name, "action_type": "message", "session_id": day, "text": exchange[part]}
        | {"timestamp": f"{day}T12:{minute:02}:{second:02}", "metadata": {"role": role}}
        for name, person in json.loads(path.read_text("utf-8")).items()
        for day, exchanges in person["history"].items()
        for minute, exchange in enumerate(exchanges)
        for second, (part, role) in enumerate([("query", "user"), ("response", "assistant")])
    ]
    store(tenant, turns)
    client = Client(tenant)
    refused = [not client.search(name, query) for name in {turn["user_id"] for turn in turns} for query in UNRELATED]
    print(f"MemoryBank: {mean(refused):.1%} of {len(refused)} unrelated queries find nothing")
    for line in questions_path.read_text("utf-8").splitlines():
        for name, questions in json.loads(line).items():
            for question in questions:
                print(f"{name}: {question}")
                for item in client.search(name, question, limit=3):
                    print(f"    {item['timestamp'][:10]} {item['text'][:70]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, help="LoCoMo's JSON file, or a part of it")
    parser.add_argument("--no-rerank", action="store_true")
    parser.add_argument("--memorybank", type=Path, nargs=2, metavar=("CHATS", "QUESTIONS"))
    parser.add_argument("--orders", type=int, default=10_000)
    parser.add_argument("--asked", type=int, default=500, help="how many order numbers to ask for")
    parser.add_argument("--people", type=int, default=40, help="how many have each shape of memory")
    options = parser.parse_args()
    with installation() as deployment:
        api = Api(deployment, "ingest", opa_timeout=30)
        if options.locomo:
            locomo(api.tenant(), options.locomo, not options.no_rerank)
        if options.orders:
            orders(api.tenant(), options.orders, options.asked)
        everyday(api.tenant())
        if options.people:
            shapes(api.tenant(), options.people)
        if options.memorybank:
            memorybank(api.tenant(), *options.memorybank)


if __name__ == "__main__":
    main()
