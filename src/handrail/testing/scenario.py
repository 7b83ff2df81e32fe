"""Finding scenario files, and reading each with its contract."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from handrail.contract import loading
from handrail.contract.document import AgentDoc, ContractDoc
from handrail.contract.model import Workflow
from handrail.contract.problems import ContractError, Problem, Source, Where
from handrail.contract.reading.run_inputs import as_spelt
from handrail.contract.reading.shape import fit
from handrail.contract.reading.yaml_file import read_yaml
from handrail.records import limits
from handrail.records.failures import HandrailError
from handrail.testing.checks import Checks
from handrail.testing.document import FileDoc, ScenarioDoc

SUFFIXES = (".test.yaml", ".test.yml")


@dataclass(frozen=True)
class Scenario:
    name: str
    doc: ScenarioDoc  # with the file's own inputs and files
    workflow: Workflow
    source: Source
    repo: Path | None = None

    def problem(self, where: Where, message: str) -> Problem:
        return Problem(
            self.source.file, self.source.line(("scenarios", self.name, *where)), message
        )


def find(path: Path) -> list[Path]:
    """The scenario files in a folder, or the one beside a contract."""
    if not path.is_dir():
        beside = path.with_suffix(".test.yml" if path.suffix == ".yml" else ".test.yaml")
        return [beside if beside.exists() else path]
    if not (found := sorted(_below(path))):
        raise HandrailError(f"no *.test.yaml file in {path}; write one with: handrail init")
    return found


def _below(path: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(path, onerror=_raise):
        foreign = "pyvenv.cfg" in names
        folders[:] = [] if foreign else [f for f in folders if f not in (".git", "node_modules")]
        yield from (Path(folder, name) for name in names if name.endswith(SUFFIXES))


def _raise(error: OSError) -> None:
    raise HandrailError(f"{error.filename}: cannot read it: {error.strerror}")


def read(path: Path) -> list[Scenario]:
    """Raises ContractError with every problem that it finds."""
    data, source = read_yaml(path, limits.DATA_FILE_BYTES)
    if isinstance(data, dict) and "steps" in data and "scenarios" not in data:
        raise HandrailError(f"{path} is a contract, with no scenario file beside it")
    file = fit(data, FileDoc, source)
    source.raise_errors()
    workflow, repo = _contract(file, path, source), file.repo and path.parent / file.repo
    if repo and not repo.is_dir():
        source.error(("repo",), f"{repo} is not a folder")
    if file.commit and not repo:
        source.error(("commit",), '"commit" needs "repo"')
    if spec := workflow.workspace:
        revision = (file.commit or spec.from_) if repo else None
        workflow = replace(workflow, workspace=structs.replace(spec, from_=revision))
    if not file.scenarios:
        source.error(("scenarios",), "there is no scenario")
    checks, scenarios = Checks(workflow, source), []
    checks.files(file.files, ("files",))
    shared = as_spelt(file.inputs, workflow.inputs, source, (), ("inputs",))
    for name, doc in file.scenarios.items():
        where = ("scenarios", name)
        doc.inputs = shared | as_spelt(doc.inputs, workflow.inputs, source, (), (*where, "inputs"))
        checks.scenario(doc, where)
        doc.files, doc.patch = file.files | doc.files, doc.patch or file.patch
        doc.branches = file.branches | doc.branches
        for branch, changed in doc.branches.items():
            checks.files(changed, (*where, "branches", branch))
        if repo and not workflow.workspace and (doc.files or doc.patch):
            source.error(("repo",), "with `workspace: none`, give either repo or files")
        scenarios.append(Scenario(name, doc, workflow, source, repo or None))
    source.raise_errors()
    return scenarios


def load(contract: loading.ContractSource, agent: str | None, repo: Path) -> Workflow:
    """A step with no agent gets one in name only: a scenario calls none."""

    def give_agent(doc: ContractDoc) -> None:
        if not doc.defaults.agent:
            doc.agents.setdefault("scripted", AgentDoc(provider="api", model="scripted"))
            doc.defaults.agent = "scripted"

    return loading.load(contract, agent=agent, edit=None if agent else give_agent, repo=repo)


def _repository_of(path: Path) -> Path:
    marks = (".handrail", ".git")
    above = (each for each in path.resolve().parents if any((each / m).exists() for m in marks))
    return next(above, Path())


def _contract(file: FileDoc, path: Path, source: Source) -> Workflow:
    named = file.contract or "".join(path.name.rsplit(".test", 1))
    repo = path.parent / file.repo if file.repo else _repository_of(path)
    try:
        if isinstance(named, dict):
            return replace(load(named, file.agent, repo), folder=str(path.resolve().parent))
        if named == path.name:
            raise HandrailError('missing key "contract"')
        found = loading.named(named, repo) or loading.find(named, repo, path.parent)
        return load(found, file.agent, repo)
    except HandrailError as error:
        if isinstance(error, ContractError) and isinstance(named, str):
            raise
        where = ("agent",) if str(error).startswith("--agent") else ("contract",)
        raise ContractError([Problem(source.file, source.line(where), str(error))]) from None
