"""Running one tests gate's command on a tree, and remembering what each checkpoint gave."""

from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import NamedTuple

from msgspec import structs

from handrail.contract.model import TestsGate
from handrail.core.commands import printed
from handrail.core.kernel import Signal, Task, Wait
from handrail.core.visit import Visit
from handrail.records.failures import Failure
from handrail.records.inputs import TestsRan
from handrail.records.proof import TestRun
from handrail.records.proof_effects import RunTests

# A new test for an endless loop never ends on the old source, so the timeout is not waited out.
_HUNG_AFTER_TIMES, _HUNG_AFTER_SECONDS = 10, 120


class Seen(NamedTuple):
    run: TestRun
    effect: str  # its evidence is what the command printed


@dataclass(slots=True)
class _Memory:
    """Of one command on one tree. Lanes that start from the same tree share it."""

    seen: Seen | None = None
    is_running: bool = False
    ended: Signal = field(default_factory=Signal)


class Suite:
    """A gate whose templates are rendered, on a visit."""

    def __init__(self, visit: Visit, gate: TestsGate, base: str) -> None:
        self._visit, self._gate, self._base = visit, gate, base
        self.command = gate.command.render({})
        self.times_run = 1  # the checkpoint's, whoever made it
        self._longest = 0.0  # of its runs so far, in seconds

    def checkpoint(self) -> Task[Seen]:
        memory, kernel = self._memory(self._base), self._visit.run.kernel
        while memory.is_running:
            yield Wait(memory.ended)
            self._visit.run.stop_if_cancelled()
        if memory.seen is None:
            memory.is_running = True
            try:
                memory.seen = yield from self._once(self._base)
            finally:
                memory.is_running = False
                kernel.fire(memory.ended)
        return memory.seen

    def run(self, tree: str, only: tuple[str, ...] = ()) -> Task[Seen]:
        self.times_run += 1
        return (yield from self._once(tree, only))

    def run_new_tests(self, tree: str) -> Task[Seen]:
        """On the old source, where they may well hang."""
        self.times_run += 1
        patience = max(_HUNG_AFTER_TIMES * self._longest, _HUNG_AFTER_SECONDS)
        return (yield from self._once(tree, patience=patience))

    def remember(self, tree: str, seen: Seen) -> None:
        """An accepted candidate is the next step's checkpoint."""
        memory = self._memory(tree)
        memory.seen = memory.seen or seen

    def lacks(self, seen: Seen) -> str:
        """The user's ignored files and variables that a failed run did not have."""
        return self._visit.run.fetch(seen.effect, "lacks")

    def pause(self, cause: Failure) -> Task[None]:
        """What a person mends meanwhile may change the checkpoint's results too."""
        self._memory(self._base).seen = None
        yield from self._visit.run.pause(cause, self._visit.address)

    def _memory(self, tree: str) -> _Memory:
        gate = self._gate
        key = (tree, repr(self.command), gate.report, gate.exit, gate.matches, gate.staged)
        memory: _Memory = self._visit.run.test_memory.setdefault(key, _Memory())
        return memory

    def _once(self, tree: str, only: tuple[str, ...] = (), patience: float = inf) -> Task[Seen]:
        visit, kernel = self._visit, self._visit.run.kernel
        effect, began = partial(self._effect, tree, only, patience), kernel.now
        ran: TestsRan = yield from visit.carry_out(partial(effect, alone=False))
        if ran.run.disturbed:  # the machine's doing, as far as we can tell
            ran = yield from visit.carry_out(partial(effect, alone=True))
        self._longest = max(self._longest, kernel.now - began)
        return Seen(self._by_the_gates_terms(ran), ran.effect)

    def _effect(
        self, tree: str, only: tuple[str, ...], patience: float, *, alone: bool
    ) -> RunTests:
        visit, gate = self._visit, self._gate
        command = visit.command(
            "gate",
            gate.name,
            self.command,
            tree,
            timeout=min(visit.timeout(gate.command.timeout), patience),
            base=self._base,
            staged=gate.is_staged(self.command),
            exclusive=gate.exclusive,
            alone=alone,
        )
        return RunTests(
            id=command.id,
            step=command.step,
            attempt=command.attempt,
            command=command,
            report=gate.report,
            only=only,
        )

    def _by_the_gates_terms(self, ran: TestsRan) -> TestRun:
        gate, run = self._gate, ran.run
        if run.exit_code not in gate.exit:
            wanted = " or ".join(map(str, gate.exit))
            return structs.replace(run, unmet=f"it exited with {run.exit_code}, not {wanted}")
        if gate.matches and not gate.matches.search(
            printed(self._visit.run, ran.effect, whole=True)
        ):
            return structs.replace(run, unmet=f"its output must match {gate.matches.pattern}")
        return structs.replace(run, exit_code=0)
