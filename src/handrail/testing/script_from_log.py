"""From a run's log to the script that would make the same run."""

import re
from collections import defaultdict
from typing import Any, get_args

from handrail.core.gates.command import ON_CHECKPOINT
from handrail.evals.json_repair import parse_object
from handrail.records import events, inputs
from handrail.records.address import Address
from handrail.records.facts import ToolUse
from handrail.records.failures import Failed, Failure, HandrailError
from handrail.records.settings import Settings
from handrail.report.model.view import RunView
from handrail.runs.results import workspace_of
from handrail.system.redaction import MASK
from handrail.testing.addresses import compensation_of
from handrail.testing.document import SECRET, AgentFault

Script = dict[str, Any]
_NEW_LINE = r"(?m)^(?:\+|diff ).*"


class Recording:
    """Agents, commands and people are scripted. A gate is only if it gave no verdict."""

    def __init__(self, settings: Settings, view: RunView) -> None:
        if view.announced.status == "running":
            advice = "wait for it, or resume or cancel it"
            raise HandrailError(f"run {view.id} neither has ended nor waits; {advice}")
        self.view, self.home = view, settings.home
        self.workspace = workspace_of(settings, view.id, view.start.repo)
        self.script: defaultdict[str, list[Script]] = defaultdict(list)
        self.then: list[Any] = []
        self.changes: list[tuple[Script, str, str]] = []  # the trees before and after
        self._calls: dict[str, events.CallStarted] = {}
        self._checkpoints: dict[str, str] = {}  # by a tree that was made from it
        self._started: dict[str, tuple[Script, float]] = {}  # effects in flight
        self._gates: dict[str, tuple[Script, str]] = {}
        self._ran: set[tuple[str, str | None]] = set()
        self._doubts: set[str] = set()  # the questions that ask about them
        self._status, self._last = "running", ""
        self._budget = view.start.document.get("budget", {})
        for entry in view.store.entries(view.id):
            self._take(entry)

    def _attempt(self, entry: events.Entry) -> Script:
        attempts = self.script[entry.step or ""]
        attempts += [{} for _ in range((entry.attempt or 1) - len(attempts))]
        return attempts[(entry.attempt or 1) - 1]

    def _take(self, entry: events.Entry) -> None:
        match event := entry.event:
            case events.CallStarted() | events.CommandStarted(purpose="step"):
                self._started[event.effect] = self._attempt(entry), entry.time
                self._last = entry.step or ""
                if isinstance(event, events.CallStarted):
                    self._calls[event.effect] = event
            case events.CommandStarted(purpose="gate"):
                self._gates[event.effect] = self._attempt(entry), event.name
            case events.CommandStarted():
                name = compensation_of(entry.step) if entry.step else "finally"
                self.script[name].append({})
                self._started[event.effect] = self.script[name][-1], entry.time
            case inputs.Outcome():
                self._finish(event, entry)
            case events.QuestionAsked() if event.doubts:
                self._doubts.add(event.id)
            case inputs.Answered() if event.question in self._doubts:
                self.then.append({"do": event.value, "step": entry.step})
            case inputs.Retried() if event.patch:
                raise HandrailError(
                    f"run {self.view.id} took a person's patch, which no scenario can script"
                )
            case inputs.Answered():
                self._attempt(entry)["reply"] = event.value
            case events.QuestionClosed(answered=False) if self._status != "cancelling":
                self._attempt(entry).pop("reply", None)  # it came too late
                self._attempt(entry)["expires"] = True
            case events.AttemptFinished():
                attempt, cause = self._attempt(entry), event.failure
                if "fault" not in attempt:
                    attempt["expect"] = {"error": error_words(cause)}
            case events.RunChanged():
                self._status = event.status
            case inputs.Resumed() | inputs.Retried() | inputs.CancelRequested():
                self._request(entry)

    def _request(self, entry: events.Entry) -> None:
        for effect in getattr(entry.event, "lost", ()):
            self._finish(inputs.Lost(effect), entry)
        verb = {"resumed": "resume", "retried": "retry"}.get(entry.type, "cancel")
        if verb == "cancel" and self._status == "running":
            cut = [script for script, _ in self._started.values()]
            for attempt, name in self._gates.values():
                attempt.setdefault("gates", {}).setdefault(name, []).append({"fault": "cancel"})
            if not cut and not self._gates and self._last:  # it was backing off
                self.script[self._last].append({"fault": "cancel"})
            for script in cut:
                script["fault"] = "cancel"
            self._started, self._gates = {}, {}
        elif verb != "resume" or self._status == "paused":
            given = {key: getattr(entry.event, key, None) for key in ("budget", "lane")}
            terms = {key: value for key, value in given.items() if value}
            self.then.append({"do": verb, **terms} if terms else verb)
        self._status = "cancelling" if verb == "cancel" else self._status

    def _finish(self, outcome: inputs.Outcome, entry: events.Entry) -> None:
        cause: Failure | None = getattr(outcome, "failure", None)
        attempt, name = self._gates.pop(outcome.effect, ({}, ""))
        # A run on the checkpoint that could not start paused nothing, so it needs no script.
        if name and cause and cause.class_ == "blocked" and not name.endswith(ON_CHECKPOINT):
            attempt.setdefault("gates", {}).setdefault(name, []).append({"fault": _fault(cause)})
        script, began = self._started.pop(outcome.effect, ({}, entry.time))
        if isinstance(outcome, inputs.Lost):
            script["fault"] = "interrupted"
        if name or self._follows_from_this_run(outcome, entry):
            return
        if isinstance(outcome, inputs.CallFinished | inputs.CommandFinished):
            script |= self._result(outcome)
            if outcome.change and any(hit.policy == "no-secret" for hit in outcome.change.hits):
                # Its tree was not kept, so all that is left is the masked patch.
                patch = self.view.store.evidence(self.view.id, outcome.effect)["patch"]
                script["patch"] = re.sub(_NEW_LINE, lambda new: new[0].replace(MASK, SECRET), patch)
            else:
                self._note_change(script, self._calls.get(outcome.effect), outcome.change)
        if cause:
            script["fault"] = _fault(cause)
        if "time" in self._budget and (took := round(entry.time - began, 1)):
            script["takes"] = took

    def _note_change(
        self, script: Script, call: events.CallStarted | None, change: inputs.Change | None
    ) -> None:
        """A change is logged against the checkpoint, but a call that mends starts further on."""
        if change:
            self._checkpoints[change.tree] = change.base
            first = call and (call.reuse.tree if call.reuse else call.mends)
            self.changes.append((script, first or change.base, change.tree))
        elif call and call.mends:  # it undid all of the rejected work
            self.changes.append((script, call.mends, self._checkpoints[call.mends]))

    def _follows_from_this_run(self, outcome: inputs.Outcome, entry: events.Entry) -> bool:
        """A `once` command's record. Only one that another run left needs a script."""
        if not isinstance(outcome, inputs.CommandFinished):
            return False
        said = Address.parse(entry.step or "finally").name, outcome.text
        if outcome.reused or (outcome.failure and outcome.failure.code == "outcome_unknown"):
            return entry.attempt != 1 or said in self._ran
        self._ran.add(said)
        return False

    def _result(self, outcome: inputs.CallFinished | inputs.CommandFinished) -> Script:
        text = outcome.text and outcome.text.replace(MASK, SECRET if outcome.secret else MASK)
        if isinstance(outcome, inputs.CommandFinished):
            said = (
                self.view.store.evidence(self.view.id, outcome.effect) if outcome.exit_code else {}
            )
            result = {"exit": outcome.exit_code, "stderr": said.get("stderr")}
            result["stdout"] = said.get("stdout") if text is None else _readable(text, ())
            return {key: value for key, value in result.items() if value}
        script: Script = {"tools": list(map(_tool, outcome.tools))} if outcome.tools else {}
        if text is not None and not outcome.failure:
            script["answer"] = _readable(text, ("status",))
        if self._budget.keys() & {"tokens", "usd"}:
            script["usage"] = {"tokens": outcome.usage.tokens, "usd": outcome.usage.usd}
        return script


def broke_its_role(attempt: Script) -> bool:
    """Then it may have written a file that its checkout lacked, to which no patch applies."""
    return "role_violation" in str(attempt.get("expect"))


def error_words(cause: Failure | None) -> str | None:
    """Without the fields that a scenario's stand-ins for secrets and time would change."""
    if cause and (cause.code == "no-secret" or cause.kind == "budget_error"):
        return f"{cause.kind}: {cause.code}"
    return cause.message if cause else None


def _readable(text: str, needs: tuple[str, ...]) -> Any:
    """As a mapping, unless its very spelling matters."""
    try:
        value, repairs = parse_object(text)
    except Failed:
        return text
    exact = not repairs and value.keys() >= set(needs) and not re.search(r"\d{19}", text)
    return value if exact and value else text


def _fault(cause: Failure) -> Any:
    if cause.code == "command_timeout" or (cause.code in get_args(AgentFault) and not cause.fields):
        return cause.code
    return {"kind": cause.kind, "code": cause.code, "fields": cause.fields}


def _tool(use: ToolUse) -> Script:
    paths = use.paths[0] if len(use.paths) == 1 else list(use.paths)
    value = {"read": paths, "write": paths, "shell": use.command or ""}.get(use.kind, use.name)
    return {use.kind: value} | ({"denied": True} if use.denied else {})
