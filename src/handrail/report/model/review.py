"""What a person weighs before taking a result. That is a run, or one of its lanes."""

from dataclasses import dataclass

from handrail.records.address import Address
from handrail.records.events import Eval
from handrail.records.facts import Diff
from handrail.records.proof import Doubt, Mark, Proof
from handrail.records.revisions import Landing
from handrail.records.words import a_few
from handrail.report.model.attention import Concern, concerns
from handrail.report.model.causes import in_words
from handrail.report.model.next_steps import command, next_commands
from handrail.report.model.tasks import task_of, title_of
from handrail.report.model.view import LaneView, Remark, RunView, StepView, only_judges, text_output
from handrail.report.words import counted


@dataclass(slots=True)
class Review:
    view: RunView
    lane: LaneView | None  # None for the whole run
    status: str
    steps: list[StepView]  # all those within it, in order
    concerns: list[Concern]
    applied: str | None  # where it was taken to

    @property
    def address(self) -> str:
        return str(self.lane.address) if self.lane else ""

    @property
    def trees(self) -> tuple[str, str] | None:
        """Before and after, where it has a change of its own."""
        start = self.view.start.snapshot
        old, new = (
            (self.lane.base, self.lane.tree)
            if self.lane
            else (start and start.tree, self.view.tree)
        )
        if self.rejected:
            new = self.view.rejected[Address.parse(self.address)]
        return (old, new) if isinstance(old, str) and new and old != new else None

    @property
    def diff(self) -> Diff | None:
        return self.lane.diff if self.lane else None

    @property
    def proof(self) -> Proof | None:
        """Until it has ended, the log has only its steps' proofs."""
        own = self.lane.proof if self.lane else self.view.announced.proof
        if own or not any(step.proof for step in self.steps):
            return own
        return next((step.proof for step in self._latest_first() if step.proof), None)

    @property
    def doubts(self) -> tuple[Doubt, ...]:
        """Its proof's, and any others that it is being asked about."""
        own = {step.id for step in self._own_steps()}
        asked = (
            d for step, asked in self.view.questions.values() if step in own for d in asked.doubts
        )
        return tuple(dict.fromkeys((*(self.proof.doubts if self.proof else ()), *asked)))

    @property
    def marks(self) -> tuple[Mark, ...]:
        return self.proof.marks if self.proof else ()

    @property
    def task(self) -> str | None:
        return task_of(self.view, self.lane)

    @property
    def title(self) -> str | None:
        return title_of(self.view, self.lane)

    @property
    def summary(self) -> str | None:
        """What the last agent that changed files said, or else the last agent of all."""
        said = [step for step in self._latest_first() if step.summary and not step.address.aside]
        return next((step.summary for step in said if step.diff), said[0].summary if said else None)

    @property
    def notes(self) -> str:
        """The verifier's."""
        return text_output(self._latest_first(), "notes")

    @property
    def replies(self) -> list[Remark]:
        return self.view.remarks_at(Address.parse(self.address))

    @property
    def gates(self) -> list[tuple[StepView, Eval]]:
        """Of each step's last attempt."""
        return [(step, each) for step in self._own_steps() for each in step.evals if each.name]

    @property
    def not_kept(self) -> str | None:
        """Names the files that its accepted steps wrote, and that the result lacks."""
        accepted = (step for step in self._own_steps() if step.status == "succeeded")
        paths = sorted({path for step in accepted for path in step.not_kept})
        return f"Left out, since git ignores it: {a_few(paths)}" if paths else None

    @property
    def warnings(self) -> list[tuple[StepView, str]]:
        return [(step, warning) for step in self._own_steps() for warning in step.warnings]

    @property
    def landings(self) -> list[StepView]:
        """The steps that tried branches or lanes together, and a fan-out in which this clashes."""
        written = self.view.start.document["steps"]
        around = [self.view.steps[self.lane.step]] if self.lane else []
        return [
            step
            for step in (*around, *self.steps)
            if step.landing and (step.separate or written.get(step.id, {}).get("together"))
            if step not in around or (self.lane and self.lane.key in _clashing(step.landing))
        ]

    @property
    def tokens(self) -> int:
        return sum(step.tokens or 0 for step in self.steps)

    @property
    def usd(self) -> float:
        return sum(step.usd or 0 for step in self.steps)

    @property
    def picked(self) -> bool:
        pick = self.lane and self.view.steps[self.lane.step].picked
        return bool(self.lane and pick and pick.key == self.lane.key)

    @property
    def rejected(self) -> bool:
        return self.status != "succeeded" and Address.parse(self.address) in self.view.rejected

    @property
    def verdict(self) -> str:
        """One word: for work that succeeded, what the tests showed."""
        if self.rejected:
            return "rejected"
        if self.lane and self.lane.ended_by:
            return "failed"
        if self.status != "succeeded" or not self.proof:
            return self.status
        return "accepted" if self.proof.accepted_by else self.proof.verdict

    @property
    def headline(self) -> str:
        """For a run: its status, unless that would hide what it found."""
        if self.rejected:
            return "rejected"
        if only_judges(self.view.start) and self.status in ("succeeded", "failed"):
            if any(step.landing and not step.landing.ok for step in self.landings):
                return "clash"
            return self.proof.verdict if self.proof else self.status
        return self.status

    @property
    def reason(self) -> str:
        """What a list says beside the verdict: why it stopped, or else what it changed."""
        if self.concerns:
            return self.concerns[0].cause
        if self.lane and self.lane.error:
            return in_words(self.lane.error, self.view.redactor)
        if self.lane and self.lane.ended_by:
            return f"routed to `end` after {in_words(self.lane.ended_by, self.view.redactor)}"
        if awaited := self._awaited():
            return f"waits for {a_few(awaited)}"
        facts = []
        if self.proof and self.proof.fixed:
            facts.append(f"{counted(len(self.proof.fixed), 'test')} fixed")
        if diff := self.diff:
            size = [counted(len(diff.paths), "file"), counted(diff.lines, "line")]
            facts += size if diff.paths else ["no change"]
        if self.lane and self.lane.needs:
            facts.append(f"stacked on {a_few(self.lane.needs)}")
        if self.applied:
            facts.append(f"applied to {self.applied}")
        return ", ".join(facts)

    @property
    def commands(self) -> list[str]:
        if not self.lane:
            return [self.diff_command] * self.rejected + next_commands(self.view)
        commands = [self.diff_command] if self.trees else []
        if self.trees and self.status == "succeeded" and not self.applied:
            commands.append(command(self.view, "apply", "--lane", self.address))
        return commands + (self.concerns[0].commands if self.concerns else [])

    @property
    def diff_command(self) -> str:
        which = ["--lane", self.address] if self.lane else []
        return command(self.view, "diff", *which, *["--rejected"] * self.rejected)

    @property
    def waits_on_doubts(self) -> Concern | None:
        own = {step.id for step in self._own_steps()}
        return next((c for c in self.concerns if c.kind == "doubts" and c.step in own), None)

    def name_of(self, step: StepView) -> str:
        """Its address from within this lane."""
        return step.id.removeprefix(f"{self.address}.")

    def _awaited(self) -> list[str]:
        if not self.lane:
            return []
        lanes = self.view.steps[self.lane.step].lanes or {}
        return [key for key in self.lane.needs if key in lanes and lanes[key].status != "succeeded"]

    def _own_steps(self) -> list[StepView]:
        """Without those of lanes that are results of their own, or that lost a pick."""
        apart = [step for step in self.steps if step.has_results]
        kept = [s.address.in_lane(s.picked.key) for s in apart if s.picked]
        return [
            step
            for step in self.steps
            if not any(fan_out.address.holds(step.address) for fan_out in apart)
            or any(lane.holds(step.address) for lane in kept)
        ]

    def _latest_first(self) -> list[StepView]:
        """A merged lane's proof and summary speak of that lane alone, so they are left out."""
        here = Address.parse(self.address)
        kept = {here, *(s.address.in_lane(s.picked.key) for s in self.steps if s.picked)}
        steps = [step for step in self._own_steps() if step.address.lane in kept]
        return sorted(steps, key=lambda step: step.ended or 0)[::-1]


def _clashing(landing: Landing) -> set[str]:
    return {name for each in landing.left_out for name in (each.branch, *each.with_)}


def review_of(view: RunView, lane: LaneView | None = None) -> Review:
    if lane:
        return next(each for each in reviews_in(view, view.steps[lane.step]) if each.lane is lane)
    return Review(
        view=view,
        lane=None,
        status=view.status,
        steps=list(view.ordered_steps()),
        concerns=concerns(view),
        applied=view.store.applied(view.id).get(""),
    )


def reviews_in(view: RunView, fan_out: StepView) -> list[Review]:
    """One for each of its lanes, from one pass over the run."""
    statuses, applied = view.lane_statuses(fan_out), view.store.applied(view.id)
    reviews = {
        key: Review(
            view=view,
            lane=lane,
            status=statuses[key],
            steps=[],
            concerns=[],
            applied=applied.get(str(lane.address)),
        )
        for key, lane in (fan_out.lanes or {}).items()
    }

    def holding(address: Address) -> Review | None:
        if not fan_out.address.holds(address):
            return None
        return reviews.get(address.parts[len(fan_out.address.parts) - 1].key or "")

    for step in view.ordered_steps():
        if review := holding(step.address):
            review.steps.append(step)
    for concern in concerns(view):
        if review := holding(Address.parse(concern.step or "")):
            review.concerns.append(concern)
    return list(reviews.values())
