"""Lorelog's encoder beside sentence-transformers at its defaults: speed and agreement, in one run.

./run python -m benchmarks.embedding [TEXTS]

TEXTS is a file with one text a line, or a LoCoMo .json file. Without it, Chinese and English texts are generated.
"""

import argparse
import json
import random
import statistics
import sys
import time
from pathlib import Path

from lorelog_schemas.settings import Settings
from lorelog_sinks.encoder import load_encoder, prepare

SPEED_TARGET = 4
COSINE_TARGET = 0.99
ENGLISH = (
    ["I", "Our manager", "The finance team", "My sister", "A new customer", "The auditor"],
    [" approved", " asked about", " postponed", " complained about", " paid for", " finally cancelled"],
    [" the laptop order", " a trip to Lisbon", " the office lease", " piano lessons", " the loan", " a team dinner"],
    [" yesterday. ", " after a long call. ", " because prices rose. ", " before the holidays. ", " once more. "],
)
CHINESE = (
    ["我", "部门经理", "财务部", "我姐姐", "一位新客户", "审计人员"],
    ["昨天", "开完会以后", "因为价格上涨", "在放假之前", "又一次"],
    ["批准了", "询问了", "推迟了", "投诉了", "支付了", "最终取消了"],
    ["笔记本电脑的订单。", "去成都的行程。", "办公室的租约。", "钢琴课。", "这笔贷款。", "团队聚餐。"],
)


def generated(count):
    chance = random.Random(0)
    texts = {}
    while len(texts) < count:
        parts = chance.choice([ENGLISH, CHINESE])
        sentences = ("".join(map(chance.choice, parts)) for _ in range(chance.randint(1, 5)))
        texts["".join(sentences).strip()] = None
    return list(texts)


def read(path):
    content = path.read_text(encoding="utf-8")
    if path.suffix != ".json":
        return [line for line in content.splitlines() if line.strip()]
    parts = (part for sample in json.loads(content) for part in sample["conversation"].values())
    return [turn["text"] for part in parts if isinstance(part, list) for turn in part]


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def measure(encode, encode_query, texts):
    encode(texts[:64])
    seconds, vectors = timed(encode, texts)
    queries = sorted(texts, key=len)[: len(texts) // 4 + 1][-200:]
    query_seconds = statistics.median(timed(encode_query, text)[0] for text in queries)
    return {"texts_per_second": round(len(texts) / seconds), "query_ms": round(query_seconds * 1000, 2)}, vectors


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texts", nargs="?", type=Path)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    # Equal texts are embedded once, which would flatter the result.
    texts = list(dict.fromkeys(read(arguments.texts) if arguments.texts else generated(arguments.count)))
    texts = texts[: arguments.count]

    settings = Settings.load()
    prepare(settings, arguments.model)
    load_seconds, encoder = timed(load_encoder, settings, arguments.model)
    ours, vectors = measure(encoder.encode, encoder.encode_query, texts)

    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(encoder.model)
    theirs, expected = measure(
        lambda batch: model.encode_document(batch, normalize_embeddings=True), model.encode_query, texts
    )
    cosines = (vectors * expected).sum(axis=1)
    speedup = ours["texts_per_second"] / theirs["texts_per_second"]
    report = {
        "model": encoder.model,
        "texts": len(texts),
        "lorelog": {**ours, "load_seconds": round(load_seconds, 2)},
        "sentence_transformers": theirs,
        "speedup": round(speedup, 2),
        "mean_cosine": round(float(cosines.mean()), 4),
        "worst_cosine": round(float(cosines.min()), 4),
        "targets_met": bool(speedup >= SPEED_TARGET and cosines.mean() >= COSINE_TARGET),
    }
    print(json.dumps(report, indent=2))
    return 0 if report["targets_met"] else 1


if __name__ == "__main__":
    sys.exit(main())
