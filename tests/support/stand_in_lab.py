"""A lab with no files: a function gives each run's results."""

from contextlib import nullcontext
from unittest.mock import patch

from handrail.proof.lab import Lab, Seen
from handrail.proof.prove import prove
from handrail.records.proof_effects import Prove, Suite, Timeouts
from handrail.records.specs import Command


class Bench:
    is_real = installs = False

    def __init__(self, results):
        self.results, self.experiments = results, []

    def run(self, experiment):
        self.experiments.append(experiment)
        return Seen(self.results(experiment))


class Notebook(dict):
    read, write, erase = dict.get, dict.__setitem__, dict.pop

    def held(self, page):
        return nullcontext()


def proof_on(bench, change, demands, *, notebook=None, attempt=1, command="test"):
    """Of the change from the tree "base" to the tree "tree"."""
    asked = Prove(
        id="1",
        step="fix",
        attempt=attempt,
        name="tests",
        suite=Suite(Command(command)),
        demands=demands,
        base="base",
        tree="tree",
        timeout=Timeouts(60),
        idempotency_key="",
    )
    lab = Lab(bench, Notebook() if notebook is None else notebook, None, attempt)
    with patch("handrail.proof.prove.read_change", return_value=change):
        return prove(lab, asked).outcome.proof
