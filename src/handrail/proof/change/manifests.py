"""Files that list a project's dependencies. Some hold the runner's settings as well."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from handrail.records.globs import matches

# Cargo, Go and Maven fetch what a manifest names as they test, so theirs are never stale.
_INSTALLED_BEFOREHAND = """
    pyproject.toml requirements*.txt **/requirements/*.txt Pipfile Pipfile.lock poetry.lock uv.lock
    pdm.lock setup.py package.json package-lock.json yarn.lock pnpm-lock.yaml bun.lock*
"""
_PACKAGING_TOOLS = {"poetry", "uv", "pdm", "setuptools", "setuptools_scm", "flit", "maturin"}
_NODE_SETTINGS = "scripts workspaces jest vitest mocha ava tap c8 nyc eslintConfig eslintIgnore tsd"
_CARGO_SETTINGS = "lib bin test example profile lints"
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")


def is_installed_from(path: str) -> bool:
    return matches(tuple(_INSTALLED_BEFOREHAND.split()), path)


def changes_settings(path: str, old: str | None, new: str | None) -> bool:
    """Whether this is a manifest whose change could alter which tests run, or how."""
    name = posixpath.basename(path)
    if name not in ("pyproject.toml", "package.json", "Cargo.toml", "go.mod"):
        return False
    if old is None or new is None:  # one that comes or goes moves the edge of a package
        return True
    return name != "go.mod" and _settings(name, old) != _settings(name, new)


def dependencies(path: str, text: str) -> set[str]:
    """Their names. A lockfile gives none, since it only follows its manifest."""
    name = posixpath.basename(path)
    if name == "package.json":
        tables = (v for k, v in _parsed(name, text).items() if k.lower().endswith("dependencies"))
        return {each for table in tables if isinstance(table, dict) for each in table}
    if name == "pyproject.toml":
        lines = list(_requirements(_parsed(name, text), listed=False))
    else:
        lines = text.splitlines() if name.endswith(".txt") else []
    return {found[1].lower().replace("_", "-") for line in lines if (found := _NAME.match(line))}


def provide(names: set[str], module: str) -> bool:
    """Whether one of these dependencies is named as the module's package would be."""
    name = module.lower().replace("_", "-")
    return bool({name, name.partition("/")[0], f"py{name}", f"python-{name}"} & names)


def _requirements(node: Any, *, listed: bool) -> Iterator[str]:
    """Whatever stands below a key such as `dependencies` or `dependency-groups`."""
    if isinstance(node, list) and listed:
        yield from (each for each in node if isinstance(each, str))
    for key, value in node.items() if isinstance(node, dict) else ():
        if listed and not isinstance(value, list):  # Poetry's tables go by name
            yield key
        else:
            yield from _requirements(value, listed=listed or "dependenc" in key)


def _settings(name: str, text: str) -> list[Any]:
    document = _parsed(name, text)
    if name == "package.json":
        return [document.get(key) for key in _NODE_SETTINGS.split()]
    if name == "Cargo.toml":
        return [
            *(document.get(key) for key in _CARGO_SETTINGS.split()),
            {k: v for k, v in _table(document, "package").items() if k.startswith("auto")},
            {k: v for k, v in _table(document, "workspace").items() if k != "dependencies"},
            _table(document, "features").get("default"),
        ]
    tools = {k: v for k, v in _table(document, "tool").items() if k not in _PACKAGING_TOOLS}
    return [tools, _table(document, "project").get("entry-points")]


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    return table if isinstance(table := document.get(key), dict) else {}


def _parsed(name: str, text: str) -> dict[str, Any]:
    """Empty if it is malformed, which the tests themselves will report."""
    text = text.removeprefix("\ufeff")
    try:
        document = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
