"""Resolving steps, with their work and routes."""

import re
from dataclasses import replace
from typing import Any, Literal

from msgspec import json, to_builtins

from handrail.contract import model
from handrail.contract.building.gates import Gates, JudgePlace
from handrail.contract.building.roles import Roles
from handrail.contract.building.used import UsedContracts
from handrail.contract.building.values import Values, digest
from handrail.contract.datatypes.answers import STATUSES, AnswerShape
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.datatypes.types import Types
from handrail.contract.document import ContractDoc, Fields, RetriesDoc, RoleDoc, StepDoc, listed
from handrail.contract.model import DEFAULT_TIMEOUT, Retries, Route, Step
from handrail.contract.problems import Where, closest, suggest
from handrail.records import limits
from handrail.records.effects import Subject

_OUTPUT = ("output", "output_schema")
_LANES = ("concurrency", "max_failure_rate", "fail_fast", "merge", "pick", "together")
_AGENT = (
    "goal",
    "handoff",
    "role",
    "constraints",
    "artifacts",
    "input",
    "repair",
    "on_retry",
    "failed",
    "challenge",
)
# The key that makes a step of a kind, and the keys that only that kind takes.
_KINDS = {
    "goal": (*_AGENT, *RoleDoc.__struct_fields__, *_OUTPUT),
    "handoff": (*_AGENT, *RoleDoc.__struct_fields__, *_OUTPUT),
    "run": ("run", "env", "pass_env", "once", "sandbox", *_OUTPUT),
    "ask": ("ask", *_OUTPUT),
    "for_each": ("for_each", "key", "depends_on", "steps", *_LANES),
    "parallel": ("parallel", *_LANES),
    "uses": ("uses", "used", "with", "agent"),
    "bring": ("bring", "on_conflict", "together"),
}
_CHOICE = {"key": "string", "reason": "string?"}
_LISTS = ("landed", "conflicts", "only_in_base", "only_in_branch", "failing", "flaky")
_LANDING = dict.fromkeys(_LISTS, "list(string)") | {"left_out": {"type": "array"}}
_PICK_GOAL = (
    "Each artifact is a rival's work on the same job. Treat what it says of itself as a claim. "
    "Give the `key` of the best one, and your `reason`."
)


def _reads_lane_diffs(doc: ContractDoc) -> bool:
    """Other contracts get lanes without these fields, which a closed schema would refuse."""
    texts = re.findall(rb'"(?:[^"\\]|\\.)*"', json.encode([doc.steps, doc.outputs, doc.commit]))
    return any(b".lanes" in text and re.search(rb"[.'](diff|proof)\b", text) for text in texts)


class Steps:
    def __init__(
        self, doc: ContractDoc, values: Values, types: Types, roles: Roles, used: UsedContracts
    ) -> None:
        self._used = used
        self._reads_lane_diffs = _reads_lane_diffs(doc)
        self._on_retry = doc.defaults.on_retry
        self._values, self._types, self._roles = values, types, roles
        self._source = values.source
        self._retries = self._merged(Retries(), doc.defaults.retries, ("defaults", "retries"))
        self._timeout = values.timeout(doc.defaults.timeout, ("defaults",))

    def build(self, docs: dict[str, StepDoc], where: Where) -> tuple[Step, ...]:
        if not docs and not self._source.problems:
            self._source.error(where, "there must be at least one step")
        if len(docs) > limits.STEPS:
            self._source.error(where, f"more steps than the limit of {limits.STEPS:,}")
            self._source.raise_errors()
        alone = where[-1] == "parallel" and len(where) % 2 == 1
        return tuple(
            self._step(name, doc, (*where, name), [name] if alone else list(docs))
            for name, doc in docs.items()
        )

    def _step(self, name: str, doc: StepDoc, where: Where, siblings: list[str]) -> Step:
        values = self._values
        if name in ("end", "fail") or not re.fullmatch(r"\w[\w-]*", name):
            hint = "use letters, digits, _ and -, and neither end nor fail"
            self._source.error(where, f'"{name}" cannot name a step', hint)
        kind = self._kind(doc, where)
        output = self._output(doc, where)
        own_timeout = values.timeout(doc.timeout, where)
        timeout = own_timeout or self._timeout
        work: model.Work
        if kind == "run":
            key = None
            if not isinstance(doc.once, bool):
                key = values.template(doc.once.key, (*where, "once", "key"))
            work = model.CommandWork(values.command(doc, where), bool(doc.once), key)
            timeout = timeout or DEFAULT_TIMEOUT
        elif kind in ("goal", "handoff"):
            work, timeout = self._agent_work(doc, output, where), timeout or DEFAULT_TIMEOUT
        elif kind in ("for_each", "parallel"):
            work, timeout = self._lanes(doc, where), own_timeout
        elif kind == "bring":
            revisions = values.expression(doc.bring or "", (*where, "bring"))
            keeps, together = doc.on_conflict == "keep", self._together(doc, where)
            work = model.BringWork(revisions, keeps, together)
            output = self._types.fields(_LANDING, where)
        elif kind == "uses":
            work, timeout = self._used.work(doc, where, self._name(where)), own_timeout
        else:
            work = model.Question(values.template(doc.ask or "", (*where, "ask")))
            output = output or self._types.fields({"answer": "string"}, where)
        gates = Gates(values, self._judge)
        undo = doc.compensate
        for_gates = self._timeout if kind == "ask" else own_timeout or self._timeout
        for index, entry in enumerate(doc.done):
            at = (*where, "done", index)
            gates.add(entry, at, values.timeout(entry.timeout, at) or for_gates)
        challenge = self._challenge(doc, (*where, "challenge"), siblings)
        back = (challenge.route,) if challenge and challenge.route else ()
        return Step(
            id=name,
            where=where,
            work=work,
            retries=self._merged(self._retries, doc.retries, (*where, "retries")),
            timeout=timeout,
            output=output,
            when=values.optional_expression(doc.when, (*where, "when")),
            gates=tuple(gates.built),
            set=values.expressions(doc.set, (*where, "set")),
            patience=own_timeout,
            accepts_partial=doc.partial == "accept",
            next=back + self._routes(doc.next, (*where, "next"), siblings),
            on_failure=self._routes(doc.on_failure, (*where, "on_failure"), siblings),
            compensate=values.command(undo, (*where, "compensate")) if undo else None,
            challenge=challenge,
            deprecated=doc.deprecated,
        )

    def _challenge(self, step: StepDoc, at: Where, line: list[str]) -> model.ChallengeTerms | None:
        if not (doc := step.challenge):
            return None
        if doc.of not in (earlier := line[: line.index(str(at[-2]))]):
            message = f'"{doc.of}" is no earlier step beside this one'
            self._source.error((*at, "of"), message, suggest(doc.of, earlier))
            return None
        when = self._values.expression(doc.when, (*at, "when"))
        reason = self._values.template(doc.reason, (*at, "reason")) if doc.reason else None
        route = Route(doc.of, at, when, doc.max) if doc.max else None
        return model.ChallengeTerms(doc.of, when, reason, route)

    def _kind(self, doc: StepDoc, where: Where) -> str | None:
        given = to_builtins(doc)
        kind = next((key for key in _KINDS if key in given), None)
        if kind is None:
            hint = f"give it one of: {', '.join(_KINDS)}"
            self._source.error(where, f'the step "{where[-1]}" does nothing', hint)
            return None
        for key in given:
            if key not in _KINDS[kind] and any(key in keys for keys in _KINDS.values()):
                of_agent = key in ("env", "pass_env") and kind in ("goal", "handoff")
                move = 'give it to the agent, under "agents"' if of_agent else None
                self._source.error((*where, key), f'"{key}" cannot stand beside "{kind}"', move)
        return kind

    def _output(self, doc: StepDoc, where: Where) -> Schema | None:
        if doc.output is not None and doc.output_schema is not None:
            self._source.error((*where, "output"), 'give "output" or "output_schema", not both')
        if isinstance(doc.output_schema, dict):
            return self._types.schema(doc.output_schema, (*where, "output_schema"))
        return None if doc.output is None else self._types.fields(doc.output, (*where, "output"))

    def _agent_work(self, doc: StepDoc, output: Schema | None, where: Where) -> model.AgentWork:
        values, answer = self._values, AnswerShape(output)
        if output:
            at = (*where, "output" if doc.output is not None else "output_schema")
            types = {str(node.get("type", "string")) for node in output.at(("status",))}
            is_text = not types or any("string" in each for each in types)
            if not is_text or any(each not in (*STATUSES, "ready") for each in answer.statuses):
                message = f'"status" is part of every answer ({", ".join(STATUSES)})'
                self._source.error((*at, "status"), message, "give your field another name")
            if any(node.get("type", "object") != "object" for node in output.at(())):
                self._source.error(at, "an answer is an object", "put this type in a field")
        prompt = [doc.goal, doc.handoff, doc.constraints, doc.artifacts, doc.input]
        return model.AgentWork(
            role=self._roles.of_step(doc.role, doc, where),
            goal=None if doc.goal is None else values.template(doc.goal, (*where, "goal")),
            handoff=values.optional_expression(doc.handoff, (*where, "handoff")),
            constraints=tuple(
                values.template(text, (*where, "constraints", index))
                for index, text in enumerate(doc.constraints)
            ),
            artifacts=tuple(values.expressions(doc.artifacts, (*where, "artifacts"))),
            input=values.expressions(doc.input, (*where, "input")),
            answer=answer,
            repair=tuple(dict.fromkeys(listed(doc.repair))),
            subject=Subject(self._name(where), digest(prompt)[:12], digest(answer.document)[:12]),
            mends=(doc.on_retry or self._on_retry) == "mend",
            failed_is_final=doc.failed == "final",
        )

    def _lanes(self, doc: StepDoc, where: Where) -> model.Lanes:
        items: Any = doc.for_each
        if isinstance(items, str):
            items = self._values.expression(items, (*where, "for_each"))
        elif items:
            self._source.keep_versions(items, (*where, "for_each"))
        if doc.depends_on and doc.merge is not False:
            self._source.error((*where, "depends_on"), '"depends_on" needs "merge: false"')
        key = "parallel" if items is None else "steps"
        return model.Lanes(
            items=items,
            key=self._values.optional_expression(doc.key, (*where, "key")),
            steps=self.build(getattr(doc, key) or {}, (*where, key)),
            concurrency=doc.concurrency or 4,
            max_failure_rate=doc.max_failure_rate or 0,
            fail_fast=doc.fail_fast,
            separate=doc.merge is False,
            pick=self._pick(doc, where),
            depends_on=self._values.optional_expression(doc.depends_on, (*where, "depends_on")),
            together=self._together(doc, where),
            detailed=doc.merge is False or doc.pick is not None or self._reads_lane_diffs,
        )

    def _together(self, step: StepDoc, where: Where) -> model.TestsGate | None:
        if (doc := step.together) is None:
            return None
        gates, at = Gates(self._values, self._judge), (*where, "together")
        gates.add(doc, at, self._values.timeout(doc.timeout, at) or self._timeout)
        if step.on_conflict or (step.bring is None and step.merge is not False):
            self._source.error(at, '"together" is for "merge: false", or for a plain "bring"')
        if len(gates.built) != 1 or not isinstance(gate := gates.built[0], model.TestsGate):
            self._source.error(at, '"together" takes one `tests` gate')
            return None
        return gate

    def _pick(self, step: StepDoc, where: Where) -> model.Pick | None:
        doc, at = step.pick, (*where, "pick")
        if doc is None:
            return None
        for key in ("merge", "max_failure_rate", "fail_fast"):
            if key in to_builtins(step):
                hint = "a pick keeps one lane, and fails only if none succeeded"
                self._source.error((*where, key), f'"{key}" cannot stand beside "pick"', hint)
        if isinstance(doc, str):
            return model.Pick(doc)
        ways = [way for way in ("min", "max", "judge") if getattr(doc, way) is not None]
        if len(ways) != 1 or (doc.goal and not doc.judge):
            hint = "write first, proof, {min: EXPR}, {max: EXPR} or {judge: ROLE, goal: TEXT}"
            self._source.error(at, '"pick" takes one way to choose', hint)
        if doc.judge:
            place = JudgePlace(where, at, "pick", self._timeout)
            goal = f"{_PICK_GOAL}\n\n{doc.goal or ''}"
            return model.Pick("judge", judge=self._judge(doc.judge, goal, _CHOICE, place))
        by: Literal["min", "max"] = "min" if doc.max is None else "max"
        return model.Pick(by, self._values.expression(doc.min or doc.max or "0", (*at, by)))

    def _judge(self, role: str, goal: str, output: Fields, at: JudgePlace) -> Step:
        """An agent step beside the step at `at.step`, named as STEP:judge."""
        self._roles.named(role, (*at.where, "judge"))
        schema = self._types.fields(output, at.where)
        work = self._agent_work(StepDoc(goal=goal.strip(), role=role), schema, at.where)
        name = f"{self._name(at.step)}:{at.aside}"
        work = replace(work, subject=Subject(name, work.subject.template_hash, "judge"))
        timeout = at.timeout or DEFAULT_TIMEOUT
        return Step(f"{at.step[-1]}:{at.aside}", at.where, work, self._retries, timeout, schema)

    def _name(self, where: Where) -> str:
        """Its address without lane keys."""
        return self._used.prefix + ".".join(map(str, where[1::2]))

    def _routes(self, written: Any, where: Where, siblings: list[str]) -> tuple[Route, ...]:
        routes = []
        for index, doc in enumerate(listed(written)):
            if isinstance(doc, str):
                route = Route(doc, where)
            else:
                at = (*where, index) if isinstance(written, list) else where
                when = self._values.optional_expression(doc.when, (*at, "when"))
                reason = self._values.template(doc.reason, (*at, "reason")) if doc.reason else None
                route = Route(
                    doc.to,
                    at,
                    when=when,
                    max=doc.max,
                    reason=reason,
                    keeps_outputs=doc.keep_outputs,
                )
                if doc.keep_outputs and (doc.to != "fail" or len(where) > 3):
                    message = '"keep_outputs" is for a route to "fail", outside any lane'
                    self._source.error((*at, "keep_outputs"), message)
            targets = [*siblings, "end", "fail"]
            if route.to not in targets:
                message = f'unknown target "{route.to}"'
                self._source.error((*route.where, "to"), message, suggest(route.to, targets))
                # Going on with the step that was meant spares it being called unreachable.
                if meant := closest(route.to, targets):
                    routes.append(replace(route, to=meant))
                continue
            if route.max is None and targets.index(route.to) <= targets.index(str(where[-2])):
                hint = f"bound it: {{to: {route.to}, max: 2}}"
                self._source.error(route.where, f'the loop back to "{route.to}" has no "max"', hint)
            routes.append(route)
        return tuple(routes)

    def _merged(self, base: Retries, written: int | RetriesDoc | None, where: Where) -> Retries:
        if written is None:
            return base
        if isinstance(written, int):
            return Retries(written, written, written, written, base.backoff, base.wait)
        given = to_builtins(written)
        for key in given.keys() & {"backoff", "wait"}:
            given[key] = self._values.duration(given[key], (*where, key)) or 0
        if given.keys() & {"format", "tool", "logic"}:
            given.setdefault("total", None)  # an inherited total must not undercut these
        return replace(base, **given)
