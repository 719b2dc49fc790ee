"""`lorelog send` on a large CSV file: rows a second and peak memory.

The file is a bank's export without an id column, which is the slower case: each row's id is derived from its content,
and counted so that equal rows stay apart. The time runs from starting the command until Kafka has acknowledged the last
row, start-up included. No ingest worker runs meanwhile. An independent consumer then checks the number of distinct ids
and the exact sum of the amounts.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import time
from datetime import datetime, timedelta
from decimal import Decimal

from benchmarks.harness import installation

TARGET_RATE, TARGET_MEGABYTES = 40_000, 300


def write_file(path, rows, with_ids):
    """Returns the sum of the amounts."""
    chance, start, total = random.Random(7), datetime.fromisoformat("2025-01-01"), Decimal(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        header = ["user_id", "action_type", "timestamp", "target_id", "status", "amount", "supplier"]
        writer.writerow(header + ["event_id"] * with_ids)
        for number in range(rows):
            total += (amount := Decimal(chance.randrange(10**7)).scaleb(-2))
            user, kind = f"user-{chance.randrange(10_000)}", chance.choice(["approval", "payment", "view"])
            supplier = chance.choice(["华远科技", "Northwind, Ltd.", "Contoso"])
            row = [user, kind, start + timedelta(seconds=number * 7), f"PO-{number}", "done", amount, supplier]
            writer.writerow(row + [f"e{number}"] * with_ids)
    return total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--with-ids", action="store_true", help="give the file an event_id column")
    options = parser.parse_args()
    with installation(vectors=False) as running:
        tenant, path = running.tenant(timezone="Asia/Shanghai", currency="CNY"), running.folder / "rows.csv"
        total = write_file(path, options.rows, options.with_ids)
        command = [sys.executable, "-m", "lorelog_cli", "send", path, "--tenant", tenant]
        start = time.perf_counter()
        process = subprocess.Popen(command, env=running.environment(), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        assert status == 0, "send failed"

        ids, arrived = set(), Decimal(0)
        for message in running.kafka.messages(running.settings.events_topic):
            event = json.loads(message.value(), parse_float=Decimal)
            ids.add(event["event_id"])
            arrived += event["amount"]
        assert (len(ids), arrived) == (options.rows, total), "Kafka does not hold what the file does"

    print(f"{options.rows:,} rows in {seconds:.1f} s, with {usage.ru_utime + usage.ru_stime:.1f} s of CPU")
    print(f"{options.rows / seconds:,.0f} rows a second (target: {TARGET_RATE:,} or more)")
    print(f"peak memory {usage.ru_maxrss // 1024} MB (target: under {TARGET_MEGABYTES})")


if __name__ == "__main__":
    main()
