"""Loading a contract: read it once, inline what it names, build it and check it."""

import itertools
import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec

from handrail.contract.building.build import build, rule
from handrail.contract.building.used import Inherited
from handrail.contract.checking.checks import check
from handrail.contract.document import (
    ContractDoc,
    PolicyDoc,
    RuleDoc,
    WorkspaceDoc,
    joined,
    step_docs,
)
from handrail.contract.model import Workflow
from handrail.contract.problems import ContractError, Source, suggest
from handrail.contract.reading.shape import fit
from handrail.contract.reading.yaml_file import read_yaml
from handrail.records import limits
from handrail.records.failures import HandrailError

BUILT_IN_FOLDER = Path(__file__).parent.parent / "workflows"
ContractSource = str | os.PathLike[str] | Mapping[str, Any]


def load(
    contract: ContractSource,
    *,
    agent: str | None = None,
    types: Mapping[str, Any] | None = None,
    edit: Callable[[ContractDoc], None] | None = None,
    repo: Path = Path(),
) -> Workflow:
    """Names are looked up in `repo`. Raises ContractError with every problem that it finds."""
    file = _read(find(contract, repo) if isinstance(contract, str) else contract, types or {})
    doc, source = file.doc, file.source
    _inline_used(file, repo, chain=(), count=itertools.count(1))
    if edit:
        edit(doc)
    try:
        workflow = build(doc, source, Inherited(agent))
        check(workflow, source)
    except RecursionError:
        source.error((), "its types or expressions are nested too deeply")
    source.raise_errors()
    warnings = tuple(source.sorted_problems())
    return replace(workflow, source=file.origin, folder=str(file.folder), warnings=warnings)


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN_FOLDER.glob("*.yaml"))


def built_in(name: str) -> Path | None:
    """`fix`, or `fix@2` if that is its version."""
    bare, _, version = name.partition("@")
    if bare not in built_in_names():
        return None
    path = BUILT_IN_FOLDER / f"{bare}.yaml"
    return path if name == bare or f"\nversion: {version}\n" in path.read_text("utf-8") else None


def named(name: str, repo: Path) -> Path | None:
    """A contract in the repository's .handrail folder, or else a built-in one."""
    own = repo / ".handrail" / f"{name}.yaml"
    return own if name != "settings" and os.path.isfile(own) else built_in(name)


def find(name: str, repo: Path = Path(), folder: Path = Path()) -> Path:
    """A file, by its path from `folder`, or else a named contract."""
    if os.path.exists(path := folder / name) and not os.path.isdir(path):
        return path
    return named(name, repo) or _no_such(name)


def _no_such(name: str) -> NoReturn:
    if built_in(bare := name.partition("@")[0]):
        raise HandrailError(
            f'{name}: this Handrail has only the current version of "{bare}". '
            "CHANGELOG.md says how to upgrade"
        )
    names = ", ".join(built_in_names())
    raise HandrailError(f"{name}: no such contract file; the built-in contracts are {names}")


class _ContractFile(NamedTuple):
    doc: ContractDoc
    source: Source
    folder: Path
    origin: str | None  # its path, or a built-in name


def _read(contract: ContractSource, types: Mapping[str, Any]) -> _ContractFile:
    if isinstance(contract, Mapping):
        data, source = _plain(contract), Source("<contract>")
        name, folder, origin = "workflow", Path.cwd(), None
    else:
        path = find(os.fspath(contract))
        data, source = read_yaml(path)
        name, folder = path.stem, path.resolve().parent
        origin = name if path.parent == BUILT_IN_FOLDER else str(path.resolve())
    if isinstance(data, dict):  # these only hold anchors
        data = {key: value for key, value in data.items() if not key.startswith("x-")}
    doc = fit(data, ContractDoc, source)
    refuse_blanks(source)
    doc.name = doc.name or name
    doc.types.update(_plain(types))
    _inline_schemas(doc, folder, source)
    inline_packs(doc.policy, source)
    return _ContractFile(doc, source, folder, origin)


def _inline_used(
    parent: _ContractFile, repo: Path, chain: tuple[str | None, ...], count: Iterator[int]
) -> None:
    """Children are stored with their parent, so that a run never reads their files again."""
    chain = (*chain, parent.origin)
    for where, step in step_docs(parent.doc.steps):
        if step.uses is None or step.used:
            continue
        try:
            path = named(step.uses, repo) or find(step.uses, repo, parent.folder)
            if str(path.resolve()) in chain:  # a team's own `fix` may wrap the built-in
                path = built_in(step.uses) or path
            child = _read(path, {})
            _refuse_endless(child.origin, chain, next(count))
        except ContractError:
            raise
        except HandrailError as error:
            parent.source.error((*where, "uses"), str(error))
            parent.source.raise_errors()
        parent.source.used[where] = child.source
        _inline_used(child, repo, chain, count)
        step.used = child.doc
        if parent.folder == BUILT_IN_FOLDER.resolve():  # a team's copy may predate an input
            taken = {name.removesuffix("?") for name in child.doc.inputs}
            step.with_ = {name: value for name, value in step.with_.items() if name in taken}
        _take_needs(parent.doc, child.doc)


def _refuse_endless(origin: str | None, chain: tuple[str | None, ...], count: int) -> None:
    if origin in chain:
        names = (Path(str(each)).name for each in (*chain[chain.index(origin) :], origin))
        raise HandrailError(f"a contract cannot use itself: {' uses '.join(names)}")
    if len(chain) > limits.USES_DEPTH:
        raise HandrailError(f'"uses" is nested deeper than the limit of {limits.USES_DEPTH}')
    if count > limits.USES_IN_ALL:
        raise HandrailError(f'more steps with "uses" than the limit of {limits.USES_IN_ALL}')


def _take_needs(parent: ContractDoc, child: ContractDoc) -> None:
    """A run has one set of checkouts and one redactor, so they must serve the child too."""
    parent.policy.redact = joined(parent.policy.redact, child.policy.redact)
    if isinstance(child.workspace, WorkspaceDoc) and parent.workspace != "none":
        own = parent.workspace = parent.workspace or WorkspaceDoc()
        own.copy = joined(own.copy, child.workspace.copy)
        own.setup = joined(own.setup, child.workspace.setup)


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


def refuse_blanks(source: Source) -> None:
    """Or a `write:` whose entries were all commented out would allow everything."""
    reported = {problem.line for problem in source.problems}
    for where in source.blanks:
        if source.line(where) not in reported and not str(where[0]).startswith("x-"):
            what = "this entry" if isinstance(where[-1], int) else f'"{where[-1]}"'
            source.error(where, f"{what} has no value", "give it one, or remove it")


def _inline_schemas(doc: ContractDoc, folder: Path, source: Source) -> None:
    for where, step in step_docs(doc.steps):
        if isinstance(step.output_schema, str):
            try:
                schema, file = read_yaml(folder / step.output_schema)
                file.raise_errors()
                if not isinstance(schema, dict):
                    raise HandrailError(f"{file.file}: a schema is a mapping")
            except HandrailError as error:
                source.error((*where, "output_schema"), f"cannot use this schema: {error}")
                schema = {}
            step.output_schema = schema


def inline_packs(policy: PolicyDoc, source: Source) -> None:
    if not policy.deprecated:
        return
    from handrail.contract.policy.deprecations import rule_problem
    from handrail.contract.policy.packs import PACKS

    rules: list[str | RuleDoc] = []
    for index, entry in enumerate(policy.deprecated):
        where = ("policy", "deprecated", index)
        if isinstance(entry, RuleDoc):
            rules.append(entry)
            if problem := rule_problem(rule(entry)):
                source.error(where, f"this rule can never match: {problem}")
        elif entry in PACKS:
            rules += msgspec.convert(msgspec.to_builtins(PACKS[entry]), list[RuleDoc])
        else:
            source.error(where, f'unknown rule pack "{entry}"', suggest(entry, PACKS))
    policy.deprecated = rules
