"""Which of the project's own package managers installs what a manifest asks for, and how."""

import os
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from handrail.system import manifests
from handrail.system.text import file_text

_NPM = "npm install --no-audit --no-fund"
_UV = "uv sync --active --inexact --all-extras --all-groups"
_POETRY = "poetry install --no-interaction --all-extras"
# By lockfile. None is a manager that Handrail does not run.
_NODE = {
    "pnpm-lock.yaml": "CI=true pnpm install --no-frozen-lockfile",
    "pnpm-workspace.yaml": "CI=true pnpm install --no-lockfile",
    "yarn.lock": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "package-lock.json": _NPM,
    "npm-shrinkwrap.json": _NPM,
    **dict.fromkeys(("bun.lock", "bun.lockb")),
}
_PYTHON = {"uv.lock": _UV, "poetry.lock": _POETRY, **dict.fromkeys(("pdm.lock", "Pipfile"))}
# A virtualenv that uv made has no pip.
_PIP = 'i="uv pip"; python -c "import pip" 2>/dev/null && i="python -m pip"; $i install'


class Install(NamedTuple):
    folder: Path
    script: str | None  # None if no manager that we run can do it


def install_for(work: Path, path: str, new: Collection[str]) -> Install | None:
    """`new` are the requirements of this manifest that may be missing. None if nothing is."""
    file = work / path
    folders = [folder for folder in file.parents if folder.is_relative_to(work)]
    if manifests.is_for_node(path):
        return _by_lockfile(folders, _NODE) or _by_npm(folders)
    if file.suffix == ".txt":
        folder = folders[file.parent.name == "requirements"]  # where its `-e .` means
        return Install(folder, f"{_PIP} -r {shlex.quote(str(file))}") if file.exists() else None
    if locked := _by_lockfile(folders, _PYTHON):
        return locked
    project = _read(file.with_name("pyproject.toml"))
    tools = manifests.table(project, "tool")
    if "poetry" in tools or "sources" in manifests.table(tools, "uv"):
        return Install(file.parent, _POETRY if "poetry" in tools else _UV)
    itself = manifests.name_in(str(manifests.table(project, "project").get("name")))
    listed = sorted(each for each in new if manifests.name_in(each) not in (itself, None))
    return Install(file.parent, f"{_PIP} {shlex.join(listed)}") if listed else None


def _by_lockfile(folders: list[Path], managers: dict[str, str | None]) -> Install | None:
    found = ((folder, name) for folder in folders for name in managers)
    return next((Install(f, managers[name]) for f, name in found if (f / name).exists()), None)


def _by_npm(folders: list[Path]) -> Install | None:
    packages = [folder for folder in folders if (folder / "package.json").exists()]
    tops = [folder for folder in packages if "workspaces" in _read(folder / "package.json")]
    return Install((tops or packages)[0], f"{_NPM} --no-package-lock") if packages else None


def _read(file: Path) -> dict[str, object]:
    return manifests.parsed(file.name, file_text(file.read_bytes())) if os.path.isfile(file) else {}
