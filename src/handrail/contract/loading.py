"""Loading a contract: read it once, inline what it names, build it and check it."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from handrail.contract.building.build import build, rule
from handrail.contract.checking.checks import check
from handrail.contract.document import ContractDoc, RuleDoc, StepDoc
from handrail.contract.model import Workflow
from handrail.contract.problems import Source, Where, suggest
from handrail.contract.reading.shape import fit
from handrail.contract.reading.yaml_file import read_yaml
from handrail.records.failures import HandrailError

BUILT_IN_FOLDER = Path(__file__).parent.parent / "workflows"
ContractSource = str | os.PathLike[str] | Mapping[str, Any]


def load(
    contract: ContractSource,
    *,
    agent: str | None = None,
    types: Mapping[str, Any] | None = None,
    edit: Callable[[ContractDoc], None] | None = None,
) -> Workflow:
    """Raises ContractError with every problem that it finds."""
    if isinstance(contract, Mapping):
        data, source, folder, origin = _plain(contract), Source("<contract>"), Path.cwd(), None
        name = "workflow"
    else:
        path = find(os.fspath(contract))
        (data, source), folder, name = read_yaml(path), path.resolve().parent, path.stem
        origin = name if path.parent == BUILT_IN_FOLDER else str(path.resolve())
    if isinstance(data, dict):  # these only hold anchors
        data = {key: value for key, value in data.items() if not key.startswith("x-")}
    doc = fit(data, ContractDoc, source)
    _refuse_blanks(source)
    doc.name = doc.name or name
    doc.types.update(_plain(types or {}))
    _inline_schemas(doc.steps, ("steps",), folder, source)
    _inline_packs(doc, source)
    if edit:
        edit(doc)
    try:
        workflow = build(doc, source, agent)
        check(workflow, source)
    except RecursionError:
        source.error((), "its types or expressions are nested too deeply")
    source.raise_errors()
    warnings = tuple(source.sorted_problems())
    return replace(workflow, source=origin, folder=str(folder), warnings=warnings)


def built_in_names() -> list[str]:
    return sorted(p.stem for p in BUILT_IN_FOLDER.glob("*.yaml") if "." not in p.stem)


def find(name: str) -> Path:
    """A file, or else a built-in contract."""
    if os.path.exists(name) and not os.path.isdir(name):
        return Path(name)
    if name in built_in_names():
        return BUILT_IN_FOLDER / f"{name}.yaml"
    built_in = ", ".join(built_in_names())
    raise HandrailError(f"{name}: no such contract file; the built-in contracts are {built_in}")


def _plain(data: Mapping[str, Any]) -> Any:
    """A copy as JSON data, in which a Pydantic model has become its schema."""

    def schema_of(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if not hasattr(value, "model_json_schema"):
            raise TypeError(f"{value!r} is neither JSON data nor a Pydantic model")
        return value.model_json_schema()

    try:
        return json.loads(json.dumps(data, default=schema_of, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise HandrailError(f"not a contract: {error}") from None


def _refuse_blanks(source: Source) -> None:
    """Or a `write:` whose entries were all commented out would allow everything."""
    reported = {problem.line for problem in source.problems}
    for where in source.blanks:
        if source.line(where) not in reported and not str(where[0]).startswith("x-"):
            what = "this entry" if isinstance(where[-1], int) else f'"{where[-1]}"'
            source.error(where, f"{what} has no value", "give it one, or remove it")


def _inline_schemas(steps: dict[str, StepDoc], where: Where, folder: Path, source: Source) -> None:
    for name, step in steps.items():
        if isinstance(step.output_schema, str):
            at = (*where, name, "output_schema")
            try:
                schema, file = read_yaml(folder / step.output_schema)
                file.raise_errors()
                if not isinstance(schema, dict):
                    raise HandrailError(f"{file.file}: a schema is a mapping")
            except HandrailError as error:
                source.error(at, f"cannot use this schema: {error}")
                schema = {}
            step.output_schema = schema
        for key in ("steps", "parallel"):
            _inline_schemas(getattr(step, key) or {}, (*where, name, key), folder, source)


def _inline_packs(doc: ContractDoc, source: Source) -> None:
    if not doc.policy.deprecated:
        return
    from handrail.contract.policy.deprecations import rule_problem
    from handrail.contract.policy.packs import PACKS

    rules: list[str | RuleDoc] = []
    for index, entry in enumerate(doc.policy.deprecated):
        where = ("policy", "deprecated", index)
        if isinstance(entry, RuleDoc):
            rules.append(entry)
            if problem := rule_problem(rule(entry)):
                source.error(where, f"this rule can never match: {problem}")
        elif entry in PACKS:
            rules += msgspec.convert(msgspec.to_builtins(PACKS[entry]), list[RuleDoc])
        else:
            source.error(where, f'unknown rule pack "{entry}"', suggest(entry, PACKS))
    doc.policy.deprecated = rules
