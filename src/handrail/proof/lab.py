"""The lab: it runs the tests on a tree, with scratch edits if need be, and remembers each run.

Every call of `run` is a new experiment, even on a tree that was tried already. Each is written in
the notebook under its turn, so a proof that starts again after a crash finds it there.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from contextlib import AbstractContextManager
from math import inf
from types import MappingProxyType
from typing import NamedTuple, Protocol

from msgspec import Struct, field

from handrail.proof.change.reading import GraftingTrees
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
        self._turns: Counter[Hashable] = Counter()
        self._used: dict[Hashable, Seen] = {}  # by page

    @property
    def times_run(self) -> int:
        return len(self._used)

    def checkpoint(self, tree: str) -> Seen:
        """The one whole run that every proof from this tree starts with."""
        with self._notebook.held(tree):
            return self._once(tree, Experiment(tree))

    def run(
        self,
        tree: str,
        only: Collection[str] = (),
        *,
        edits: Mapping[str, bytes] = _NO_EDITS,
        may_hang: bool = False,
    ) -> Seen:
        """All the tests, or at least those in `only`. What `may_hang` is given up on early."""
        names = tuple(sorted(only)) if self.can_pick(only) else ()
        what = (tree, names, hashlib.sha256(repr(sorted(edits.items())).encode()).hexdigest())
        self._turns[what] += 1
        longest = max((seen.seconds for seen in self._used.values()), default=0)
        patience = max(_HUNG_AFTER_TIMES * longest, _HUNG_AFTER_SECONDS) if may_hang else inf
        page = (self._attempt, what, self._turns[what])
        return self._once(page, Experiment(tree, names, edits, patience))

    def can_pick(self, tests: Collection[str]) -> bool:
        """Whether a run can be narrowed to these, judging by the runs so far."""
        if not 0 < len(tests) <= MOST_NARROWED_TO or any(MASK in test for test in tests):
            return False
        runs = (seen.run for seen in self._used.values() if seen.run.can_narrow)
        return not set(tests).difference(*(run.names for run in runs))

    def keep_as_checkpoint(self, tree: str, seen: Seen) -> None:
        """An accepted candidate is the next step's checkpoint."""
        if not self._notebook.read(tree):
            self._notebook.write(tree, seen)

    def forget(self) -> None:
        """Before a pause: what a person mends meanwhile may change any result."""
        for page in self._used:
            self._notebook.erase(page)

    def _once(self, page: Hashable, experiment: Experiment) -> Seen:
        if not (seen := self._notebook.read(page)):
            seen = self._bench.run(experiment)
            if seen.run.disturbed:  # the machine's doing, as far as we can tell
                seen = self._bench.run(experiment._replace(alone=True))
            self._notebook.write(page, seen)
        self._used[page] = seen
        return seen
