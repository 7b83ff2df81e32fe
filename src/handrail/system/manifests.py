"""Files that list a project's dependencies, and what they ask to have installed."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

# Cargo, Go and Maven fetch what a manifest names as they test, so theirs are never stale.
_NODE = r"(?:package|package-lock|npm-shrinkwrap)\.json|yarn\.lock|pnpm-(?:lock|workspace)\.yaml"
_PYTHON = r"pyproject\.toml|setup\.(?:py|cfg)|Pipfile|(?:Pipfile|poetry|uv|pdm)\.lock"
_LISTS = r"[\w.-]*(?:requirements|constraints)[\w.-]*\.txt|requirements/[^/]+\.txt"
_MANIFEST = re.compile(rf"(?:^|/)(?:(?P<node>{_NODE}|bun\.lockb?)|{_PYTHON}|{_LISTS})$")
ENDINGS = (".json", ".txt", ".toml", ".lock", ".lockb", ".yaml", "setup.py", ".cfg", "Pipfile")
# Below these, a manifest is not the project's own.
_ELSEWHERE = re.compile(
    r"(?:^|/)(?:_*fixtures_*|testdata|examples|node_modules|vendor|third_party)/|^(?:docs?|bench\w*)/"
)
_NODE_KEYS = re.compile(r"(?i).*dependencies|name|workspaces|overrides|resolutions|pnpm")
_NAME = re.compile(r"\s*([A-Za-z0-9][\w.-]*)")


def is_installed_from(path: str) -> bool:
    return path.endswith(ENDINGS) and bool(_MANIFEST.search(path))


def is_for_node(path: str) -> bool:
    return bool((found := _MANIFEST.search(path)) and found["node"])


def is_the_projects_own(path: str) -> bool:
    return not _ELSEWHERE.search(path)


def wanted(path: str, text: str) -> object:
    """All that decides what is installed, so not a tool's settings."""
    name = posixpath.basename(path)
    if name == "package.json":
        return {k: v for k, v in parsed(name, text).items() if v and _NODE_KEYS.fullmatch(k)}
    if name == "pyproject.toml":
        tools = (table(parsed(name, text), "tool", tool) for tool in ("poetry", "uv", "pdm"))
        own = [v for t in tools for k, v in t.items() if re.search("dependenc|group|source", k)]
        return [*sorted(requirements(path, text)), *own]
    return requirements(path, text) if name.endswith((".txt", ".py", ".cfg")) else text


def requirements(path: str, text: str) -> set[str]:
    """Of a Python manifest, each as it is written: `requests>=2`."""
    name = posixpath.basename(path)
    if name == "pyproject.toml":
        lines = list(_in_toml(parsed(name, text), listed=False))
    elif name in ("setup.py", "setup.cfg"):
        lines = _in_setup_py(text) if name == "setup.py" else _in_setup_cfg(text)
    else:
        lines = text.splitlines() if name.endswith(".txt") else []
    return {re.sub(r"(?:^|\s)#.*", "", line).strip() for line in lines} - {""}


def dependencies(path: str, text: str) -> set[str]:
    """Their names. A lockfile gives none, since it only follows its manifest."""
    if (name := posixpath.basename(path)) == "package.json":
        tables = (v for k, v in parsed(name, text).items() if k.lower().endswith("dependencies"))
        return {each for listed in tables if isinstance(listed, dict) for each in listed}
    return set(filter(None, map(name_in, requirements(path, text))))


def name_in(requirement: str) -> str | None:
    return found[1].lower().replace("_", "-") if (found := _NAME.match(requirement)) else None


def table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def parsed(name: str, text: str) -> dict[str, Any]:
    """Empty if it is malformed, which the tests themselves will report."""
    text = text.removeprefix("\ufeff")
    try:
        document = json.loads(text) if name.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def _in_toml(node: Any, *, listed: bool) -> Iterator[str]:
    """Whatever stands below a key such as `dependencies` or `dependency-groups`."""
    if isinstance(node, list) and listed:
        yield from (each for each in node if isinstance(each, str))
    for key, value in node.items() if isinstance(node, dict) else ():
        if listed and not isinstance(value, list):  # Poetry's tables go by name
            yield key
        elif key != "dynamic":  # which names files
            yield from _in_toml(value, listed=listed or "dependenc" in key)


def _in_setup_py(text: str) -> list[str]:
    """The texts in lists that are given to a name such as `install_requires`."""
    found = []
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(text.removeprefix("\ufeff"))):
            if isinstance(node, ast.keyword | ast.Assign):
                name = node.arg if isinstance(node, ast.keyword) else ast.unparse(node.targets[0])
                if re.search("(?i)require|reqs|deps|dependenc|extras", name or ""):
                    lists = (n for n in ast.walk(node.value) if isinstance(n, ast.List | ast.Tuple))
                    found += [n.value for e in lists for n in e.elts if isinstance(n, ast.Constant)]
    return [each for each in found if isinstance(each, str)]


def _in_setup_cfg(text: str) -> list[str]:
    config = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error):
        config.read_string(text.removeprefix("\ufeff"))
    extras = (
        config["options.extras_require"] if config.has_section("options.extras_require") else {}
    )
    values = [config.get("options", "install_requires", fallback=""), *extras.values()]
    return "\n".join(values).splitlines()
