"""From a contract's document to its workflow. Reads no file, so a stored run can use it."""

from typing import Any

import msgspec

from handrail.contract.building.roles import Roles
from handrail.contract.building.steps import Steps
from handrail.contract.building.values import Values, digest
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.datatypes.types import Types, defaults
from handrail.contract.document import ContractDoc, RuleDoc, WorkspaceDoc, listed
from handrail.contract.model import Policy, Workflow
from handrail.contract.problems import Source
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.envelope import ContractId
from handrail.records.specs import Command, DeprecationRule


def build(doc: ContractDoc, source: Source, agent: str | None) -> Workflow:
    """Leaves its problems in `source`."""
    values, types = Values(source), Types(doc.types, source)
    steps = Steps(doc, values, types, Roles(doc, values, agent)).build(doc.steps, ("steps",))
    inputs, state = (_with_defaults(key, doc, types, source) for key in ("inputs", "state"))
    outputs = values.expressions(doc.outputs, ("outputs",))
    finally_ = tuple(values.command(c, ("finally", i)) for i, c in enumerate(doc.finally_))
    for index, pattern in enumerate(doc.policy.redact):
        values.regex(pattern, ("policy", "redact", index))
    rules = tuple(rule(each) for each in doc.policy.deprecated if isinstance(each, RuleDoc))
    budget = msgspec.to_builtins(doc.budget)
    if "time" in budget:
        budget["time"] = values.duration(budget["time"], ("budget", "time"))
    document = msgspec.to_builtins(doc)
    return Workflow(
        id=ContractId(doc.name or "workflow", doc.version, digest(document)),
        document=document,
        inputs=inputs,
        state=state,
        steps=steps,
        outputs=outputs,
        finally_=finally_,
        policy=Policy(doc.policy.secrets, tuple(doc.policy.redact), rules),
        budget=budget,
        workspace=None if doc.workspace == "none" else _workspace(doc.workspace, values),
        expressions=tuple(values.compiled),
        agent=agent,
    )


def rebuild(document: dict[str, Any], agent: str | None) -> Workflow:
    """A stored contract is not checked again: a later, stricter check must not strand its run."""
    return build(msgspec.convert(document, ContractDoc), Source("the stored contract"), agent)


def rule(doc: RuleDoc) -> DeprecationRule:
    files = None if doc.files is None else tuple(listed(doc.files))
    return DeprecationRule(doc.use, doc.pattern, doc.regex, doc.language, files)


def _with_defaults(key: str, doc: ContractDoc, types: Types, source: Source) -> Schema:
    schema = types.fields(getattr(doc, key), (key,))
    schema.document.setdefault("properties", {})  # it has none if it was not valid
    if key == "state":  # a field with no default is unset until a step sets it
        schema = Schema({**schema.document, "required": []})
    for misfit in schema.misfits(defaults(schema)):
        if misfit.code != "missing_field" or len(misfit.where) > 1:
            source.error((key, misfit.where[0], "default"), f"the default does not fit: {misfit}")
    return schema


def _workspace(doc: WorkspaceDoc | None, values: Values) -> WorkspaceSpec:
    doc, setup = doc or WorkspaceDoc(), []
    for index, written in enumerate(listed(doc.setup)):
        where = ("workspace", "setup", index)
        own = Values(values.source)
        command = own.command(written, where)
        if own.compiled:
            values.source.error(where, "setup is shared by all steps, so it takes no templates")
        if command.timeout:
            values.source.error((*where, "timeout"), 'setup takes no "timeout"', "remove it")
        setup.append(Command("") if own.compiled else command.render({}))
    copy, ignore = tuple(listed(doc.copy)), tuple(listed(doc.ignore))
    return WorkspaceSpec(doc.from_, tuple(setup), copy, ignore)
