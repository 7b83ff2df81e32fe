"""A seeded SIMULATION: the calls that a five-step job costs when one attempt in five fails.

No agent runs, failures are independent, and retries are unlimited.
"""

import random
import statistics

STEPS, FAILURE_RATE, JOBS = 5, 0.2, 100_000


def calls(chance, *, checkpoints):
    done = made = 0
    while done < STEPS:
        made += 1
        if chance.random() >= FAILURE_RATE:
            done += 1
        elif not checkpoints:
            done = 0
    return made


print(f"\nSimulation of {JOBS:,} jobs of {STEPS} steps, {FAILURE_RATE:.0%} failure at each attempt")
print("| After a failure | Mean calls | 95th percentile |\n|---|---|---|")
for name, checkpoints in (("Go back to the checkpoint", True), ("Start from scratch", False)):
    chance = random.Random(0)
    costs = sorted(calls(chance, checkpoints=checkpoints) for _ in range(JOBS))
    print(f"| {name} | {statistics.mean(costs):.2f} | {costs[JOBS * 95 // 100]} |")
