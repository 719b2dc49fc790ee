"""Fuzzes the parsers for a bounded time: `./run python -m tests.fuzz [--seconds N] [--seed N] [TARGET...]`.

A finding is shrunk and printed. Make it a case in `test_findings.py`.
"""

import argparse
import itertools
import random
import time

from hypothesis import HealthCheck, given, seed, settings

from tests.fuzz.targets import FUZZED

ROUND = 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=", ".join(FUZZED))
    parser.add_argument("--seconds", type=float, default=30, help="of CPU, for each target")
    parser.add_argument("--seed", type=int, default=random.randrange(10**9))
    options = parser.parse_args()
    if unknown := set(options.targets) - FUZZED.keys():
        parser.error(f"there is no target {min(unknown)}")
    print(f"seed {options.seed}", flush=True)
    for name in options.targets or FUZZED:
        taken = fuzz(*FUZZED[name], options.seed, options.seconds)
        print(f"{name}: nothing found in {len(taken):,} inputs, of which {sum(taken):,} were taken", flush=True)


def fuzz(strategy, check, first_seed, seconds):
    """Returns, for each input, whether it was taken."""
    limits = settings(max_examples=ROUND, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    taken, end, seeds = [], time.process_time() + seconds, itertools.count(first_seed)

    def attempt(case):
        taken.append(bool(check(case)))

    while time.process_time() < end:
        seed(next(seeds))(limits(given(strategy)(attempt)))()
    return taken


if __name__ == "__main__":
    main()
