"""The lab: it runs the tests on a tree, with scratch edits if need be, and remembers each run.

Every call of `run` is a new experiment, even on a tree that was tried already. Each is written in
the notebook under its turn, so a proof that starts again after a crash finds it there.

A checkpoint's run may be recalled from an earlier run of Handrail. That saves work and no more:
its failures are seen again at once, and all of it before anything is held against a change.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from contextlib import AbstractContextManager
from math import inf
from types import MappingProxyType
from typing import NamedTuple, Protocol

from msgspec import Struct, field, structs

from handrail.proof.change.reading import GraftingTrees
from handrail.proof.verdict import failures, unit_of
from handrail.records import limits
from handrail.records.checkouts import Dependencies
from handrail.records.failures import Failure
from handrail.records.proof import TestRun
from handrail.system.redaction import MASK

# In a scratch edit, this becomes the path of an empty folder. What the tests write there is read.
PROBES = b"@HANDRAIL_PROBES@"
_NO_EDITS: Mapping[str, bytes] = MappingProxyType({})
MOST_NARROWED_TO = 200  # tests; a longer list may not fit in a variable
# A test that meets an endless loop never ends, so the whole timeout is not waited out.
_HUNG_AFTER_TIMES, _HUNG_AFTER_SECONDS = 10, 120


class Seen(Struct, frozen=True, omit_defaults=True):
    """One run of the tests, redacted."""

    run: TestRun
    evidence: dict[str, str] = {}  # command, stdout and stderr; and what the checkout `lacks`
    seconds: float = 0
    probes: dict[str, str] = {}  # the files that it wrote in `PROBES`, by name
    dependencies: Dependencies = field(default_factory=Dependencies)
    is_recalled: bool = False  # an earlier run of Handrail saw it, so it may no longer hold

    @property
    def output(self) -> str:
        streams = (self.evidence.get(name, "").strip("\n") for name in ("stdout", "stderr"))
        return limits.trim("\n".join(filter(None, streams)), limits.FEEDBACK_CHARS)


class CannotStart(Exception):
    """The tests cannot start, and no change is to blame. There is no verdict."""

    def __init__(self, cause: Failure) -> None:
        super().__init__(cause.message)
        self.cause = cause


class Experiment(NamedTuple):
    tree: str
    only: tuple[str, ...] = ()  # the tests that matter; a runner may run others too
    edits: Mapping[str, bytes] = _NO_EDITS  # files to write over the checkout
    patience: float = inf  # in seconds, if that is less than the gate's timeout
    check: str = ""  # a command to run in place of the tests
    alone: bool = False  # no other command of Handrail's runs meanwhile


class Bench(Protocol):
    """Where the tests really run."""

    @property
    def is_real(self) -> bool: ...

    @property
    def installs(self) -> bool: ...

    def run(self, experiment: Experiment) -> Seen: ...


class Notebook(Protocol):
    """The runs of one suite. It outlives the process, and all lanes of a run share it."""

    def read(self, page: Hashable) -> Seen | None: ...
    def write(self, page: Hashable, seen: Seen) -> None: ...
    def erase(self, page: Hashable) -> None: ...
    def publish(self, page: Hashable) -> None: ...  # for later runs in the same environment
    def recall(self, page: Hashable) -> Seen | None: ...  # what one of those published
    def held(self, page: Hashable) -> AbstractContextManager[None]: ...


class Lab:
    def __init__(
        self, bench: Bench, notebook: Notebook, trees: GraftingTrees, attempt: Hashable
    ) -> None:
        """Proofs of the same `attempt` share every run, and others only their checkpoints'."""
        self._bench, self._notebook, self._attempt = bench, notebook, attempt
        self.trees = trees
        self.is_real = bench.is_real  # if not, a scenario gives the results, whatever the files
        self.installs = bench.installs  # checkouts install their dependencies, and do not copy them
        self.stage = ""  # what the runs are for just now, as a person who waits is told
        self._turns: Counter[Hashable] = Counter()
        self._used: dict[Hashable, Seen] = {}  # by page

    @property
    def times_run(self) -> int:
        return len(self._used)

    def checkpoint(self, tree: str, *, must_start: bool = False) -> Seen:
        """The one whole run that every proof from this tree starts with.

        It may be recalled. With `must_start`, the tests are seen to start here all the same.
        """
        with self._notebook.held(tree):
            if not (seen := self._notebook.read(tree)):
                seen = self._recalled(tree, must_start) or self._see(Experiment(tree))
                self._keep(tree, seen)
        self._used[tree] = seen
        return seen

    def refutes_checkpoint(self, tree: str) -> bool:
        """Put a fresh run in the place of a recalled one. If they differ, a proof starts again."""
        old = self._used[tree]
        if not old.is_recalled:
            return False
        new = self._once(self._page(Experiment(tree), turn=1), Experiment(tree))
        self._keep(tree, new)
        self._turns.clear()
        self._used.clear()
        return _ends(old.run) != _ends(new.run)

    def run(
        self,
        tree: str,
        only: Collection[str] = (),
        *,
        edits: Mapping[str, bytes] = _NO_EDITS,
        may_hang: bool = False,
    ) -> Seen:
        """All the tests, or at least those in `only`. What `may_hang` is given up on early."""
        longest = max((seen.seconds for seen in self._used.values()), default=0)
        patience = max(_HUNG_AFTER_TIMES * longest, _HUNG_AFTER_SECONDS) if may_hang else inf
        experiment = Experiment(tree, _picked(only) if self.can_pick(only) else (), edits, patience)
        return self._anew(experiment)

    def check(self, tree: str, command: str) -> Seen:
        return self._anew(Experiment(tree, check=command))

    def _anew(self, experiment: Experiment) -> Seen:
        self._turns[first := self._page(experiment, turn=1)] += 1
        return self._once(self._page(experiment, self._turns[first]), experiment)

    def can_pick(self, tests: Collection[str]) -> bool:
        """Whether a run can be narrowed to these, judging by the runs so far."""
        runs = (seen.run for seen in self._used.values() if seen.run.can_narrow)
        return bool(_picked(tests)) and not set(tests).difference(*(run.names for run in runs))

    def keep_as_checkpoint(self, tree: str, seen: Seen) -> None:
        """An accepted candidate is the next step's checkpoint, and once merged the next proof's."""
        if not self._notebook.read(tree):
            self._keep(tree, seen)

    def forget(self) -> None:
        """Before a pause: what a person mends meanwhile may change any result."""
        for page in self._used:
            self._notebook.erase(page)

    def _recalled(self, tree: str, must_start: bool) -> Seen | None:
        """Each failure is confirmed, since it might come to be a proof or an excuse."""
        if not (old := self._notebook.recall(tree)) or failures(old.run) - old.run.failed.keys():
            return None
        tests = [*old.run.failed, *old.run.passed[:must_start]]
        if not (tests or must_start):
            return structs.replace(old, evidence={}, is_recalled=True)
        if not (old.run.can_narrow and _picked(tests)):
            return None
        new = self._see(Experiment(tree, _picked(tests)))
        if failures(new.run) != old.run.failed.keys() or not new.run.names.issuperset(tests):
            return None
        return structs.replace(old, evidence=new.evidence, is_recalled=True)

    def _keep(self, tree: str, seen: Seen) -> None:
        self._notebook.write(tree, seen)
        if not (seen.is_recalled or seen.dependencies.stale):  # the next install may work
            self._notebook.publish(tree)

    def _page(self, experiment: Experiment, turn: int) -> Hashable:
        edits = hashlib.sha256(repr(sorted(experiment.edits.items())).encode()).hexdigest()
        return self._attempt, experiment.tree, experiment.check or experiment.only, edits, turn

    def _once(self, page: Hashable, experiment: Experiment) -> Seen:
        if not (seen := self._notebook.read(page)):
            self._notebook.write(page, seen := self._see(experiment))
        self._used[page] = seen
        return seen

    def _see(self, experiment: Experiment) -> Seen:
        seen = self._bench.run(experiment)
        if seen.run.disturbed:  # the machine's doing, as far as we can tell
            seen = self._bench.run(experiment._replace(alone=True))
        return seen


def _picked(tests: Collection[str]) -> tuple[str, ...]:
    """As a runner is told them: by name, or else by unit. Empty if neither will do."""
    for names in (set(tests), set(map(unit_of, tests))):
        if len(names) <= MOST_NARROWED_TO and not any(MASK in name for name in names):
            return tuple(sorted(names))
    return ()


def _ends(run: TestRun) -> tuple[set[str], ...]:
    return set(run.passed), set(run.skipped), failures(run)
