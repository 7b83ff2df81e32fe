"""Which of a run's trees a person means: the run's own result, a lane's, or an attempt's."""

from typing import Any, NamedTuple

from handrail.records.address import Address
from handrail.records.failures import HandrailError
from handrail.records.inputs import Change, PersonsPatch, Retried
from handrail.records.proof import Proof
from handrail.report.model.attempts import Attempt, attempts_at
from handrail.report.model.view import LaneView, RunView
from handrail.store.base import Store
from handrail.system.text import one_line


class Work(NamedTuple):
    name: str  # for messages, such as "lane each[T-1] of run 0a1b"
    tree: str | None  # None if it changed nothing
    status: str
    place: Address = Address()  # the lane or the step; with no parts, the run
    attempt: int | None = None
    base: str | None = None  # an attempt's or a stacked lane's; all else starts at the snapshot
    proof: Proof | None = None
    wording: str | None = None  # its contract's `commit`
    item: Any = None  # a lane's

    @property
    def passed(self) -> bool:
        return self.status in ("succeeded", "accepted")


def choose(
    view: RunView, *, lane: str | None = None, step: str | None = None, attempt: int | None = None
) -> Work:
    """Beside `lane`, `step` is an address within that lane."""
    if step is not None:
        within = view.find_lane(lane).address if lane is not None else Address()
        address = Address.parse(step)
        if not within.holds(address):
            address = Address((*within.parts, *address.parts), address.aside)
        return _of_attempt(view, address, attempt)
    if attempt is not None:
        raise HandrailError("--attempt needs --step")
    if lane is not None:
        return of_lane(view, view.find_lane(lane))
    ended = view.announced
    return Work(f"run {view.id}", view.tree, view.status, proof=ended.proof, wording=ended.commit)


def of_lane(view: RunView, lane: LaneView) -> Work:
    return Work(
        name=one_line(f"lane {lane.address} of run {view.id}"),
        tree=lane.tree or _last_accepted(view, lane.address),
        status=lane.status if lane.status != "running" else _status_now(view, lane),
        place=lane.address,
        base=lane.base if lane.needs else None,
        proof=lane.proof,
        wording=lane.commit,
        item=lane.item,
    )


def _status_now(view: RunView, lane: LaneView) -> str:
    return view.lane_statuses(view.steps[lane.step])[lane.key]


def _last_accepted(view: RunView, lane: Address) -> str | None:
    """The checkpoint of a lane that has no tree in the log, such as one that is still at work."""
    steps = [s for s in view.steps.values() if s.status == "succeeded" and s.address.lane == lane]
    for step in sorted(steps, key=lambda step: step.ended or 0)[::-1]:
        attempts = attempts_at(view.store, view.id, step.id)
        if attempts and (change := _change_of(view, attempts[-1], attempts)):
            return change.tree
    return None


def _of_attempt(view: RunView, address: Address, number: int | None) -> Work:
    step, advice = one_line(str(address)), f"see: handrail show {view.id}"
    if not (attempts := attempts_at(view.store, view.id, str(address))):
        lane, name = address.lane, address.parts and address.name
        within = (s for s in view.steps.values() if s.attempts and lane.holds(s.address))
        if near := next((s.id for s in within if s.address.name == name), None):
            advice = one_line(f'did you mean "{near}"?')
        raise HandrailError(f'run {view.id} has no attempt at a step "{step}"; {advice}')
    if inner := [s for s in view.steps.values() if address.holds(s.address)]:
        example = one_line(next((s for s in inner if s.diff and s.diff.paths), inner[0]).id)
        raise HandrailError(f'{step} only runs other steps; name one of those, such as "{example}"')
    if number is None:
        chosen = next((a for a in attempts[::-1] if _change_of(view, a, attempts)), attempts[-1])
    elif numbered := [each for each in attempts if each.number == number]:
        chosen = numbered[0]
    else:
        last = attempts[-1].number
        raise HandrailError(f"{step} has no attempt {number}; its last is attempt {last}")
    name = f"attempt {chosen.number} at {step} of run {view.id}"
    change = _change_of(view, chosen, attempts)
    if change and any(hit.policy == "no-secret" for hit in change.hits):
        raise HandrailError(f"{name} held a secret, so its files were not kept; {advice}")
    return Work(
        name=name,
        tree=change.tree if change else None,
        status=chosen.status(view.status),
        place=address,
        attempt=chosen.number,
        base=change.base if change else None,
        proof=chosen.verdict.proof if chosen.verdict else None,
    )


def persons_patches(store: Store, run: str) -> list[PersonsPatch]:
    retries = (entry.event for entry in store.entries(run, types=("retried",)))
    return [each.patch for each in retries if isinstance(each, Retried) and each.patch]


def _change_of(view: RunView, attempt: Attempt, attempts: list[Attempt]) -> Change | None:
    """An attempt that only repaired an answer has the files of the one that it repaired."""
    if attempt.verdict and (source := attempt.verdict.patch):
        if not attempt.effect:  # no agent and no command, so its files came with a `retry`
            given = persons_patches(view.store, view.id)
            return next((each.change for each in given if each.evidence == source), None)
        attempt = next((a for a in attempts if a.effect == source), attempt)
    return attempt.outcome.change if attempt.outcome else None
