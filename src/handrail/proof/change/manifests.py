"""What a manifest says of how the tests run, and of the modules that they may import."""

import posixpath
from typing import Any

from handrail.system.manifests import parsed, table

_PACKAGING_TOOLS = {"poetry", "uv", "pdm", "setuptools", "setuptools_scm", "flit", "maturin"}
_NODE_SETTINGS = "scripts workspaces jest vitest mocha ava tap c8 nyc eslintConfig eslintIgnore tsd"
_CARGO_SETTINGS = "lib bin test example profile lints"


def changes_settings(path: str, old: str | None, new: str | None) -> bool:
    """Whether this is a manifest whose change could alter which tests run, or how."""
    name = posixpath.basename(path)
    if name not in ("pyproject.toml", "package.json", "Cargo.toml", "go.mod"):
        return False
    if old is None or new is None:  # one that comes or goes moves the edge of a package
        return True
    return name != "go.mod" and _settings(name, old) != _settings(name, new)


def provide(names: set[str], module: str) -> bool:
    """Whether one of these dependencies is named as the module's package would be."""
    name = module.lower().replace("_", "-")
    return bool({name, name.partition("/")[0], f"py{name}", f"python-{name}"} & names)


def _settings(name: str, text: str) -> list[Any]:
    document = parsed(name, text)
    if name == "package.json":
        return [document.get(key) for key in _NODE_SETTINGS.split()]
    if name == "Cargo.toml":
        return [
            *(document.get(key) for key in _CARGO_SETTINGS.split()),
            {k: v for k, v in table(document, "package").items() if k.startswith("auto")},
            {k: v for k, v in table(document, "workspace").items() if k != "dependencies"},
            table(document, "features").get("default"),
        ]
    tools = {k: v for k, v in table(document, "tool").items() if k not in _PACKAGING_TOOLS}
    return [tools, table(document, "project").get("entry-points")]
