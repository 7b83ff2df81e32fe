"""Write the corpus of logs for the Handrail that is imported.

    PYTHONPATH=tests python tests/core/make_corpus.py tests/fixtures/corpus/VERSION.jsonl.xz

Run it once, with the Python of a release. A corpus is never written again: it is what that
release decided, and every later one must go on from it.
"""

import lzma
import random
import sys
from pathlib import Path

import msgspec
from support import composed, proving, unruly

import handrail
from handrail.records import rules
from handrail.records.inputs import Input, Reuse

LOGS, MOST_ENTRIES = 400, 600


def logs():
    for seed in range(3 * LOGS):
        rng = random.Random(seed)
        contract = rng.choice([unruly, composed]).contract(rng)
        proving.add_tests_gates(rng, contract["steps"])
        try:
            workflow = handrail.load(contract)
        except handrail.ContractError:
            continue
        reuse = Reuse() if rng.random() < 0.15 else None
        simulation = unruly.Simulation(rng, workflow, rules=rules.CURRENT, reuse=reuse)
        simulation.run()
        log = simulation.log
        if len(log) > MOST_ENTRIES:
            continue
        if seed % 2 == 0:  # an unfinished run: its holder died just before this input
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
