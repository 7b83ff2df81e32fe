"""The user's and the repository's settings files, merged into a contract with a run's flags.

A flag wins over the contract, then the repository, then the user. Lists of files and of policy
rules add up. The merged contract is what a run stores, so neither file is read again.
"""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from msgspec import ValidationError, convert, field, structs, to_builtins

from handrail.contract import loading
from handrail.contract.building.build import build
from handrail.contract.building.used import Inherited
from handrail.contract.document import (
    AgentDoc,
    BudgetDoc,
    CommandDoc,
    ContractDoc,
    DefaultsDoc,
    Doc,
    GateDoc,
    Names,
    PolicyDoc,
    StepDoc,
    WorkspaceDoc,
    joined,
    listed,
    step_docs,
)
from handrail.contract.model import Workflow
from handrail.contract.problems import Source
from handrail.contract.reading.shape import fit
from handrail.contract.reading.yaml_file import parse_yaml, read_yaml
from handrail.records.checkouts import is_inside
from handrail.records.failures import HandrailError
from handrail.records.globs import is_valid
from handrail.records.inputs import RunFlags
from handrail.system.text import file_text

REPO_FILE = Path(".handrail/settings.yaml")
_NO_FLAGS = RunFlags()
_ONLY_THE_USERS = "a repository can neither choose an agent nor let a variable through"
D = TypeVar("D", bound=Doc)


class UserSettings(Doc, kw_only=True):
    agent: Names | None = None
    agents: dict[str, AgentDoc] = field(default_factory=dict)
    pass_env: Names = field(default_factory=list)
    budget: BudgetDoc = field(default_factory=BudgetDoc)


class AuditSettings(Doc, kw_only=True):
    scopes: Names = field(default_factory=list)
    exclude: Names = field(default_factory=list)


class RepoSettings(Doc, kw_only=True):
    test: str | None = None
    checks: Names = field(default_factory=list)
    test_files: Names = field(default_factory=list)
    workspace: WorkspaceDoc = field(default_factory=WorkspaceDoc)
    policy: PolicyDoc = field(default_factory=PolicyDoc)
    audit: AuditSettings = field(default_factory=AuditSettings)


def user_file() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return Path(folder, "handrail", "settings.yaml")


def user_settings() -> UserSettings:
    if not os.path.lexists(path := user_file()):
        return UserSettings()
    settings, source = _read(path, UserSettings)
    for index, name in enumerate(listed(settings.pass_env)):
        if "=" in name or not name:
            hint = "give its name alone; the value is read from your environment"
            source.error(("pass_env", index), '"pass_env" takes the names of variables', hint)
    _try_out(source, agents=settings.agents, budget=settings.budget)
    chosen = Source(source.file, {(): source.line(("agent",))})
    _try_out(chosen, agents=settings.agents, defaults=DefaultsDoc(agent=settings.agent))
    return settings


def repo_settings(repo: Path) -> RepoSettings:
    if not os.path.lexists(path := repo / REPO_FILE):
        return RepoSettings()
    settings, source = _read(path, RepoSettings)
    for index, command in enumerate(listed(settings.workspace.setup)):
        if isinstance(command, CommandDoc) and command.pass_env:
            at = ("workspace", "setup", index, "pass_env")
            source.error(at, _ONLY_THE_USERS, "give --pass-env NAME")
    for index, name in enumerate(listed(settings.workspace.copy)):
        if not is_inside(name):
            source.error(("workspace", "copy", index), f'"{name}" is not in the repository')
    if settings.test is not None and not settings.test.strip():
        source.error(("test",), '"test" must give a command')
    if not all(command.strip() for command in listed(settings.checks)):
        source.error(("checks",), 'each of the "checks" must give a command')
    for keys, globs in {
        ("test_files",): settings.test_files,
        ("audit", "scopes"): settings.audit.scopes,
        ("audit", "exclude"): settings.audit.exclude,
    }.items():
        for index, glob in enumerate(listed(globs)):
            if not is_valid(glob):
                source.error((*keys, index), f'"{glob}" is not a glob')
    loading.inline_packs(settings.policy, source)
    _try_out(source, workspace=settings.workspace, policy=settings.policy)
    return settings


def test_files_in(content: bytes) -> tuple[str, ...]:
    """Of some version of the repository's file. A faulty one has none: a change may mend it."""
    with suppress(HandrailError, ValidationError):
        data = convert(parse_yaml(file_text(content), str(REPO_FILE))[0], dict[str, Any])
        return tuple(filter(is_valid, listed(convert(data.get("test_files", []), Names))))
    return ()


def load_with_settings(
    contract: loading.ContractSource,
    *,
    agent: str | None = None,
    repo: RepoSettings | None = None,
    flags: RunFlags = _NO_FLAGS,
    types: Mapping[str, Any] | None = None,
    edit: Callable[[ContractDoc], None] | None = None,
    root: Path = Path(),
) -> Workflow:
    """`edit` changes the contract first, as if it had been written so. `root` is the repository."""
    user, team = user_settings(), repo or RepoSettings()

    def merge(doc: ContractDoc) -> None:
        if edit:
            edit(doc)
        doc.agents = doc.agents | {n: a for n, a in user.agents.items() if n not in doc.agents}
        doc.defaults.agent = doc.defaults.agent or user.agent
        doc.budget = BudgetDoc(**to_builtins(user.budget) | to_builtins(doc.budget) | flags.budget)
        _merge_policy(doc.policy, team.policy)
        _merge_workspace(doc, team.workspace, flags)
        _give_checks(doc, team.checks)
        if team.test:
            _give_children(doc, team.test)

    workflow = loading.load(contract, agent=agent, types=types, edit=merge, repo=root)
    pass_env = tuple(joined(list(flags.pass_env), user.pass_env))
    return replace(workflow, flags=flags, pass_env=pass_env, test=team.test)


def _read(path: Path, shape: type[D]) -> tuple[D, Source]:
    data, source = read_yaml(path)
    if shape is RepoSettings and isinstance(data, dict):
        for key in data.keys() & UserSettings.__struct_fields__:
            why = "a budget is the user's own" if key == "budget" else _ONLY_THE_USERS
            source.error((key,), why, f'move "{key}" to {user_file()}')
            del data[key]
    settings = fit({} if data is None else data, shape, source)
    loading.refuse_blanks(source)
    return settings, source


def _try_out(source: Source, **keys: Any) -> None:
    """Build these keys as a contract, so that a fault is reported in the file that has it."""
    build(ContractDoc(steps={"step": StepDoc(run="true")}, **keys), source, Inherited())
    source.raise_errors()


def _merge_policy(policy: PolicyDoc, team: PolicyDoc) -> None:
    policy.secrets = policy.secrets or team.secrets
    policy.redact = joined(policy.redact, team.redact)
    policy.deprecated = joined(policy.deprecated, team.deprecated)


def _merge_workspace(doc: ContractDoc, team: WorkspaceDoc, flags: RunFlags) -> None:
    if doc.workspace == "none":
        if flags.copy or flags.setup or flags.from_:
            raise HandrailError('--copy, --setup and --from do nothing under "workspace: none"')
        return
    for name in flags.copy:
        if not is_inside(name):
            raise HandrailError(f'--copy "{name}": it takes a path from the top of the repository')
    own = doc.workspace or WorkspaceDoc()
    merged = structs.replace(
        own,
        from_=flags.from_ or own.from_ or team.from_,
        setup=list(flags.setup) or own.setup or team.setup,
        copy=joined(joined(own.copy, team.copy), list(flags.copy)),
        ignore=joined(own.ignore, team.ignore),
        history=team.history if own.history is None else own.history,
        depends_on=team.depends_on if own.depends_on is None else own.depends_on,
    )
    if merged != WorkspaceDoc():
        doc.workspace = merged


def _give_checks(doc: ContractDoc, checks: Names) -> None:
    """A tests gate asks for the repository's with `checks: auto`."""
    for _, step in step_docs(doc.steps):
        for gate in (*listed(step.done), step.together):
            if isinstance(gate, GateDoc) and "auto" in listed(gate.checks):
                gate.checks = joined(gate.checks, checks)
        if step.used:
            _give_checks(step.used, checks)


def _give_children(doc: ContractDoc, test: str) -> None:
    """A used contract that must have an input named `test` gets the repository's."""
    for _, step in step_docs(doc.steps):
        if step.used:
            wanted = step.used.inputs.get("test")
            if wanted and not (isinstance(wanted, dict) and "default" in wanted):
                step.with_.setdefault("test", json.dumps(test, ensure_ascii=False))
            _give_children(step.used, test)
