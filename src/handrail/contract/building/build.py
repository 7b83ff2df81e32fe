"""From a contract's document to its workflow. Reads no file, so a stored run can use it."""

import msgspec

from handrail.contract.building.roles import Roles
from handrail.contract.building.steps import Steps
from handrail.contract.building.used import Inherited, UsedContracts
from handrail.contract.building.values import Values, digest
from handrail.contract.datatypes.schemas import Schema
from handrail.contract.datatypes.types import Types, defaults
from handrail.contract.document import ContractDoc, PolicyDoc, RuleDoc, WorkspaceDoc, listed
from handrail.contract.model import Policy, Workflow
from handrail.contract.problems import Source
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.envelope import ContractId
from handrail.records.failures import HandrailError
from handrail.records.inputs import RunStarted
from handrail.records.specs import Command, DeprecationRule


def build(doc: ContractDoc, source: Source, inherited: Inherited) -> Workflow:
    """Leaves its problems in `source`."""
    values, types = Values(source), Types(doc.types, source)
    policy = _policy(doc.policy, inherited.policy)
    roles = Roles(doc, values, inherited.agent)
    used = UsedContracts(doc, values, inherited._replace(policy=policy), build)
    steps = Steps(doc, values, types, roles, used).build(doc.steps, ("steps",))
    commit = None if doc.commit is None else values.template(doc.commit, ("commit",))
    inputs, state = (_with_defaults(key, doc, types, source) for key in ("inputs", "state"))
    updated = inputs.document["properties"].get(doc.updates, {})
    if doc.updates and (updated.get("format") != "revision" or doc.workspace == "none"):
        source.error(("updates",), '"updates" must name an input of type revision')
    outputs = values.expressions(doc.outputs, ("outputs",))
    finally_ = tuple(values.command(c, ("finally", i)) for i, c in enumerate(doc.finally_))
    for index, pattern in enumerate(doc.policy.redact):
        values.regex(pattern, ("policy", "redact", index))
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
        policy=policy,
        budget=budget,
        workspace=None if doc.workspace == "none" else _workspace(doc.workspace, values),
        expressions=tuple(values.compiled),
        agent=inherited.agent,
        commit=commit,
        updates=doc.updates,
    )


def workflow_of(start: RunStarted) -> Workflow:
    """A stored contract is not checked again: a later, stricter check must not strand its run."""
    try:
        doc = msgspec.convert(start.document, ContractDoc)
    except msgspec.ValidationError as error:
        message = f"a newer Handrail started this run ({error}); upgrade Handrail"
        raise HandrailError(message) from None
    return build(doc, Source("the stored contract"), Inherited(start.agent))


def _policy(doc: PolicyDoc, parent: Policy | None) -> Policy:
    """Both hold, so the stricter word on secrets wins. A child may leave that to its parent."""
    rules = tuple(rule(each) for each in doc.deprecated if isinstance(each, RuleDoc))
    if parent is None:
        return Policy(doc.secrets or "fail", tuple(doc.redact), rules)
    secrets = max(doc.secrets or "off", parent.secrets, key=("off", "redact", "fail").index)
    return Policy(secrets, parent.redact, tuple(dict.fromkeys(parent.deprecated + rules)))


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
    depends_on = None if doc.depends_on is None else tuple(listed(doc.depends_on))
    return WorkspaceSpec(
        from_=doc.from_,
        setup=tuple(setup),
        copy=copy,
        ignore=ignore,
        history=doc.history,
        depends_on=depends_on,
    )
