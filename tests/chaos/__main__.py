"""A seeded run of faults under load, and an independent check of what is left: `./run python -m tests.chaos`."""

import argparse
import sys
from collections import Counter

from tests.chaos.checker import check
from tests.chaos.faults import KINDS, schedule
from tests.chaos.system import system

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--plant-bug", action="store_true", help="run workers that skip a batch after an outage")
options = parser.parse_args()

with system(options.seed, buggy=options.plant_bug) as running:
    faults = schedule(options.seed, options.faults)
    for number, name in enumerate(faults, 1):
        print(f"{number:4} {name}", flush=True)
        running.inject(KINDS[name])
    running.calm_down()
    failovers = [running.time_failover() for _ in range(3)]
    problems = check(running.deployment, running.load.record)
    print(f"Faults: {dict(Counter(faults))}\nLoad: {running.load.record.summary()}")
    print(f"Roles that ended by themselves: {running.unexpected_exits or 'none'}")
    print(f"Partitions of a killed worker moved after {', '.join(f'{s:.1f}' for s in failovers)} s (target 15)")
    print("\n".join(problems) or "Nothing was lost, doubled, left unannounced, left unembedded or brought back.")
sys.exit(bool(problems))
