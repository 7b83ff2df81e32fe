"""A lab with no checkouts: a function gives each run's results."""

from contextlib import nullcontext
from unittest.mock import patch

from handrail.proof.lab import Lab, Seen
from handrail.proof.prove import prove
from handrail.records.facts import Diff
from handrail.records.proof_effects import Prove, Suite, Timeouts
from handrail.records.specs import Command


class Bench:
    installs = False

    def __init__(self, results, *, is_real=False):
        self.results, self.is_real, self.experiments = results, is_real, []

    def run(self, experiment):
        self.experiments.append(experiment)
        return Seen(self.results(experiment))


class Notebook(dict):
    read, write, erase = dict.get, dict.__setitem__, dict.pop

    def __init__(self, published=None):
        self.published = {} if published is None else published
        self.recall = self.published.get

    def publish(self, page):
        self.published[page] = self[page]

    def held(self, page):
        return nullcontext()


class Trees(dict):
    """Each tree's files, by its name. Equal trees have one name."""

    def add(self, files):
        name = next((name for name in self if self[name] == files), str(len(self)))
        self[name] = files
        return name

    def files(self, tree):
        return sorted(self[tree])

    def read(self, tree, paths):
        return {path: self[tree][path].encode() for path in paths if path in self[tree]}

    def mentioning(self, tree, words):
        return [path for path, text in self[tree].items() if any(word in text for word in words)]

    def diff(self, old, new):
        paths = sorted({path for path, _ in self[old].items() ^ self[new].items()})
        return Diff(modified=tuple(paths)), ""

    def graft(self, onto, donor, parts):
        taken = {p: data.decode() if data else self[donor].get(p) for p, data in parts.items()}
        return self.add({p: text for p, text in (self[onto] | taken).items() if text is not None})


def proof_in(bench, trees, demands, *, notebook=None, base="base", tree="tree"):
    asked = Prove(
        id="1",
        step="fix",
        attempt=1,
        name="tests",
        suite=Suite(Command("test")),
        demands=demands,
        base=base,
        tree=tree,
        timeout=Timeouts(60),
        idempotency_key="",
    )
    lab = Lab(bench, Notebook() if notebook is None else notebook, trees, attempt=1)
    return prove(lab, asked).outcome.proof


def proof_on(bench, change, demands, **options):
    """Of the change from "base" to "tree", which have no files, read as `change` says."""
    trees = Trees({name: {} for name in ("base", "tree", change.originals, change.new_tests)})
    with patch("handrail.proof.prove.read_change", return_value=change):
        return proof_in(bench, trees, demands, **options)
