"""A seeded SIMULATION of the relay's policy. No agent runs: a call is a weighted coin and a price.

    python bench/relay.py [--seeds 200] [--first-seed 0] [--steps 200]

As under the default retries, the agent that is put first gets two attempts at a step, and an
outage moves on to the next. Each seed shuffles the order in which the agents are written.
"""

import argparse
import random
from collections import deque
from typing import NamedTuple

from handrail.relay.policy import WINDOW, Option, Sample, rank


class Agent(NamedTuple):
    passes: float
    usd: float
    outages: float = 0


SETTINGS = {
    "90% against 30%": [Agent(0.9, 1), Agent(0.3, 1)],
    "80% against 65%": [Agent(0.8, 1), Agent(0.65, 1)],
    "95% against 0%": [Agent(0.95, 1), Agent(0, 1)],
    "40% against 15%": [Agent(0.4, 1), Agent(0.15, 1)],
    "90% at $3 against 70% at $1": [Agent(0.9, 3), Agent(0.7, 1)],
    "90% at $2 against 20% at $1": [Agent(0.9, 2), Agent(0.2, 1)],
    "90% at $10 against 60% at $1": [Agent(0.9, 10), Agent(0.6, 1)],
    "90%, out 1 call in 5, against 50%": [Agent(0.9, 1, 0.2), Agent(0.5, 1)],
    "four: 90%, 70%, 50%, 30%": [Agent(rate, 1) for rate in (0.9, 0.7, 0.5, 0.3)],
}


def learned(agents, window):
    return [option for option, _ in rank(agents, window)]


def fixed(agents, window):
    return list(agents)


def best(agents, window):
    """It knows the true rates and prices at every step."""
    return sorted(agents, key=lambda option: -agents[option].passes / agents[option].usd)


def simulate(setting, policy, seed, steps, swap):
    """What was spent, and how many steps were accepted."""
    chance, window, spent, accepted = random.Random(seed), deque(maxlen=WINDOW), 0.0, 0
    swapped = [a._replace(passes=b.passes) for a, b in zip(setting, setting[::-1], strict=True)]
    written = chance.sample(range(len(setting)), len(setting))
    for step in range(steps):
        now = swapped if swap and step >= steps // 2 else setting
        agents = {Option(str(index), None): now[index] for index in written}
        order, failures, outages = policy(agents, window), 0, 0
        while failures < 2 and outages < 3:
            option = order[outages % len(order)]
            if chance.random() < agents[option].outages:
                window.append(Sample(option, None))
                outages += 1
                continue
            usd = agents[option].usd * chance.uniform(0.5, 1.5)
            passed = chance.random() < agents[option].passes
            window.append(Sample(option, passed, usd))
            spent, accepted, failures = spent + usd, accepted + passed, failures + 1
            if passed:
                break
    return spent, accepted


def cost_per_accepted_step(setting, policy, seeds, steps, swap):
    results = [simulate(setting, policy, seed, steps, swap) for seed in seeds]
    return sum(spent for spent, _ in results) / sum(accepted for _, accepted in results)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=200)
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    print(f"Simulation: $ per accepted step, over {args.seeds} seeds of {args.steps} steps\n")
    print("| Agents | Swap | Fixed order | Relay | Best | Relay over best |\n" + "|---" * 6 + "|")
    for name, setting in SETTINGS.items():
        for swap in (False, True):
            costs = [
                cost_per_accepted_step(setting, policy, seeds, args.steps, swap)
                for policy in (fixed, learned, best)
            ]
            over = costs[1] / costs[2] - 1
            cells = [name, "yes" if swap else "no", *(f"{cost:.2f}" for cost in costs)]
            print(f"| {' | '.join(cells)} | {over:+.0%}{' (a miss)' * (over > 0.15)} |", flush=True)


if __name__ == "__main__":
    main()
