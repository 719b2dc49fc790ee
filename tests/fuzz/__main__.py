"""Fuzzes the parsers for a bounded time: `./run python -m tests.fuzz [--seconds N] [--seed N] [TARGET...]`.

A finding is shrunk and printed. Make it a case in `test_findings.py`.
"""

import argparse
import random
import time

from hypothesis import HealthCheck, given, seed, settings

from tests.fuzz.targets import FUZZED

ROUND = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=", ".join(FUZZED))
    parser.add_argument("--seconds", type=float, default=30, help="for each target")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    options = parser.parse_args()
    if unknown := set(options.targets) - FUZZED.keys():
        parser.error(f"there is no target {min(unknown)}")
    limits = settings(max_examples=ROUND, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    print(f"seed {options.seed}", flush=True)
    for name in options.targets or FUZZED:
        (strategy, check), end, rounds = FUZZED[name], time.monotonic() + options.seconds, 0
        while time.monotonic() < end:
            seed(options.seed + rounds)(limits(given(strategy)(check)))()
            rounds += 1
        print(f"{name}: nothing found in {rounds * ROUND:,} inputs", flush=True)


if __name__ == "__main__":
    main()
