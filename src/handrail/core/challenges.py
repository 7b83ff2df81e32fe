"""A step with `challenge`: its agent objects to earlier work, and its tests settle who is right.

    Its tests        The objection is   And then
    steadily fail    upheld             they are committed, and the work goes back to pass them
    pass             refuted            the lane goes on
    do not run       untested           the work goes back with the answer alone

An upheld objection that cannot go back, or that the work's author cannot or will not meet, is a
doubt. The lane then goes on with the work as it was, and without the failing tests.
"""

import json
from functools import partial
from typing import Any

from msgspec import structs

from handrail.contract.model import ChallengeTerms, TestsGate, tests_gate_of
from handrail.core import routes
from handrail.core.candidate import Candidate
from handrail.core.diffs import NO_DIFF, DiffView
from handrail.core.gates.evals import policy_eval
from handrail.core.gates.tests import once_tests_start, proof_request, reads_only_some_files
from handrail.core.kernel import Task
from handrail.core.lane import Objection, RewindPoint
from handrail.core.ledger import doubt_lines
from handrail.core.visit import Visit
from handrail.records import events, limits
from handrail.records.envelope import Feedback
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import ChallengeTried
from handrail.records.proof import Challenge, Doubt, Proof, UpheldTests
from handrail.records.proof_effects import TryChallenge
from handrail.records.words import a_few

_WORDS_CHARS = 2_000
_HINT = (
    "its tests are now in your checkout, and must pass unedited. If one asks for something that "
    "follows neither from the task nor from what worked before, answer with the status `failed` "
    "and say why in `summary`; your work is then kept, and a person decides"
)


def try_objection(visit: Visit, terms: ChallengeTerms, candidate: Candidate) -> Task[None]:
    """Of all that the agent wrote, the candidate keeps only tests that go back with the work."""
    work, donor, scope = visit.tree, candidate.tree, visit.scope(candidate)
    assert work, "the challenged step has a tests gate, and so a workspace"
    assert donor
    candidate.tree, candidate.diff = work, NO_DIFF
    if not terms.when.is_true(scope):
        return
    said = terms.reason.text(scope) if terms.reason else candidate.summary
    words = limits.trim(said or json.dumps(candidate.output, ensure_ascii=False), _WORDS_CHARS)
    record, upheld = Challenge("untested", why="it left no test"), None
    gate, goes_back = _gate(visit, terms), routes.may_send_back(visit)
    if donor != work:
        request = partial(proof_request, visit, gate)
        tried: ChallengeTried = yield from once_tests_start(
            visit, lambda: TryChallenge(**request(), tree=work, donor=donor)
        )
        record = tried.challenge
        if record.outcome == "upheld" and goes_back:
            upheld = UpheldTests(work, tried.tree, record.files, record.tests)
            candidate.tree = tried.tree
            candidate.diff = DiffView(tried.diff, tried.effect, visit.run.fetch)
            if hits := [hit for hit in candidate.hits if hit.file in record.files]:
                policy_eval(visit, None, hits)
    record = structs.replace(record, by=candidate.agent or "", objection=words)
    # With no test, the route's own bound applies, as to any other loop.
    is_open = bool(upheld or (record.outcome == "untested" and terms.route))
    candidate.objection = Objection(visit.step.id, terms.of, record, is_open, upheld)


def note_objections(visit: Visit, candidate: Candidate) -> None:
    """As a step commits: it raised one, or it has answered the one that was open."""
    at = visit.lane.at
    if candidate.objection:
        at.objections += (candidate.objection,)
    elif objection := _open_to(visit):
        outcome = "met" if objection.upheld else objection.record.outcome
        record = structs.replace(objection.record, outcome=outcome, answer=candidate.summary)
        at.objections = (*at.objections[:-1], objection._replace(record=record, is_open=False))
    elif not visit.step.challenge:
        return
    candidate.challenged = _enter_in_ledger(visit)


def go_on(visit: Visit, candidate: Candidate) -> None:
    """Leave a step with `challenge`: back with an objection that is open, or else by `next`."""
    at, objection = visit.lane.at, candidate.objection
    if not (objection and objection.is_open):
        _fail_unless_asking(visit)
        routes.go_on(visit, candidate)
        return
    routes.send_back(visit, candidate)
    if objection.upheld:
        cause = failure("eval_error", "objection_upheld", tests=a_few(objection.record.tests))
        may_quote = not reads_only_some_files(visit.lane.steps[at.position])
        output = objection.record.output if may_quote else None
        at.feedback += (Feedback(cause.message, _HINT, output),)


def is_disputed(visit: Visit, cause: Failure) -> bool:
    """Whether the step has failed to meet an upheld objection. An outage is no answer to one."""
    objection = _open_to(visit)
    return bool(objection and objection.upheld) and cause.class_ != "tool"


def keep_disputed_work(visit: Visit, cause: Failure) -> None:
    """Take the tests out again, and go on from the step that objected."""
    lane, at = visit.lane, visit.lane.at
    objection = at.objections[-1]
    assert objection.upheld
    said = visit.candidate.summary if visit.candidate else None
    if cause.code != "agent_failed" or not said:
        said = f"It did not get them to pass ({cause.hint or cause.message}). {said or ''}".strip()
    record = structs.replace(objection.record, answer=limits.trim(said, _WORDS_CHARS))
    at.objections = (*at.objections[:-1], Objection(objection.by, objection.of, record))
    at.tree, at.feedback = objection.upheld.work, ()
    at.position = routes.position_of(lane, objection.by)
    if not lane.group:
        visit.emit(events.Committed(at.tree))
    output, proof = at.results[visit.step.id]["output"], _enter_in_ledger(visit)
    visit.emit(events.StepFinished("succeeded", output, proof=proof, summary=record.answer))
    objector = Visit(visit.run, lane, lane.steps[at.position])
    go_on(objector, Candidate(at.tree, at.results[objection.by]["output"]))


def _fail_unless_asking(visit: Visit) -> None:
    """The challenged gate's `on_doubt` holds for this doubt too."""
    terms = visit.step.challenge
    doubts = [doubt for doubt in visit.lane.at.ledger.open_doubts() if doubt.kind == "objection"]
    if terms and doubts and not (gate := _gate(visit, terms)).asks:
        fields: dict[str, Any] = {"gate": gate.name, "doubts": "objection"}
        raise Failed(failure("eval_error", "gate_failed", detail=doubt_lines(doubts), **fields))


def _open_to(visit: Visit) -> Objection | None:
    last = visit.lane.at.objections[-1] if visit.lane.at.objections else None
    return last if last and last.is_open and last.of == visit.step.id else None


def _gate(visit: Visit, terms: ChallengeTerms) -> TestsGate:
    """As the challenged step passed it."""
    lane = visit.lane
    gate = tests_gate_of(lane.steps[routes.position_of(lane, terms.of)])
    assert gate, "the check of the contract saw to that"
    result = lane.at.results[terms.of]
    return gate.fixed(visit.scope() | {"output": result["output"], "diff": result["diff"]})


def _enter_in_ledger(visit: Visit) -> Proof | None:
    """Under the challenged step, so that a person's `reject` undoes that work. Gives the whole."""
    lane, at = visit.lane, visit.lane.at
    for name in dict.fromkeys(objection.by for objection in at.objections):
        step = lane.steps[routes.position_of(lane, name)]
        assert step.challenge
        demands = _gate(visit, step.challenge).demanded({})
        own = [objection for objection in at.objections if objection.by == name]
        standing = [o.record for o in own if o.record.outcome == "upheld" and not o.is_open]
        doubts = () if "objection" in demands.allow else tuple(map(_doubt, standing))
        proof = Proof(
            "doubtful" if doubts else "passed",
            doubts=doubts,
            kind=demands.kind,
            challenges=tuple(objection.record for objection in own),
        )
        position = routes.position_of(lane, step.challenge.of)
        at.ledger = at.ledger.with_proof(lane.lineage + lane.address_of(step), proof, position)
        at.proof_starts = {position: RewindPoint.of(lane)} | at.proof_starts  # if it was skipped
    return at.ledger.proof


def _doubt(record: Challenge) -> Doubt:
    detail = f"the reviewer's test fails on this change: {a_few(record.tests)}"
    return Doubt("objection", detail)
