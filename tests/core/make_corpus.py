"""Write the corpus of logs for the rules of the Handrail that is imported.

    PYTHONPATH=tests python tests/core/make_corpus.py tests/fixtures/corpus/rules-N.jsonl.xz

Run it once, when those rules are released. A corpus is never written again: it is what that
release decided, and every later one must decide the same.
"""

import lzma
import random
import sys
from pathlib import Path

import msgspec
from support import unruly

import handrail
from handrail.records.inputs import Input

LOGS, MOST_ENTRIES = 400, 600


def logs():
    for seed in range(3 * LOGS):
        rng = random.Random(seed)
        try:
            workflow = handrail.load(unruly.contract(rng))
        except handrail.ContractError:
            continue
        simulation = unruly.Simulation(rng, workflow)
        simulation.run()
        log = simulation.log
        if len(log) > MOST_ENTRIES:
            continue
        if seed % 3 == 0:  # an unfinished run: its holder died just before this input
            cuts = [index for index, entry in enumerate(log) if isinstance(entry.event, Input)]
            log = log[: rng.choice(cuts[1:] or [len(log)])]
        for seq, entry in enumerate(log, 1):
            entry.seq = seq
        yield log


if __name__ == "__main__":
    path = Path(sys.argv[1])
    with lzma.open(path, "xb") as file:
        for _, log in zip(range(LOGS), logs(), strict=False):
            file.write(msgspec.json.encode(log) + b"\n")
