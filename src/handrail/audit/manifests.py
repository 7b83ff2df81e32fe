"""What the workspace manifests of npm, yarn, pnpm, Cargo, uv and Go declare."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail.records import limits
from handrail.records.failures import HandrailError
from handrail.system.text import native


@dataclass(frozen=True)
class Monorepo:
    marker: str  # the file that every member has
    members: list[str]  # globs; one that starts with `!` excludes
    root_is_package: bool = False
    is_strict: bool = False  # whether its own tool refuses a named member that is missing


class _Broken(Exception):
    """Its arguments are a line and a cause."""


def workspaces(root: Path) -> Iterator[Monorepo]:
    has_pnpm = False
    for name, read in _READERS.items():
        path = root / name
        if not path.is_file() or (name == "package.json" and has_pnpm):  # as pnpm does
            continue
        try:
            if path.stat().st_size > limits.FILE_BYTES:
                raise _Broken(1, f"the file is larger than {limits.FILE_BYTES} bytes")
            workspace = read(text := path.read_text(encoding="utf-8-sig"))
            if workspace.is_strict:
                _require_members(root, workspace, text)
        except _Broken as error:
            line, cause = error.args
        except UnicodeDecodeError as error:
            line, cause = error.object.count(b"\n", 0, error.start) + 1, "the text is not UTF-8"
        except RecursionError:
            line, cause = 1, "it is nested too deeply"
        except (OSError, ValueError) as error:
            line, cause = 1, str(error)
        else:
            if workspace.members:
                has_pnpm |= read is _pnpm
                yield workspace
            continue
        raise HandrailError(f"{path}:{line}: {cause}. Mend it, or name folders with --scope GLOB")


def _require_members(root: Path, workspace: Monorepo, text: str) -> None:
    """Or a submodule that was never fetched would pass unaudited."""
    for member in workspace.members:
        if re.search(r"^[!/]|^\.\.|[*?\[]", member):  # an exclusion, a glob, or not in this tree
            continue
        if not (root / native(member) / workspace.marker).is_file():
            line = text.partition(member)[0].count("\n") + 1
            raise _Broken(line, f"the member {member} has no {workspace.marker}")


def _globs(text: str, data: Any, *keys: str) -> list[str]:
    """The list of strings under these keys, which may be absent."""
    at = 0
    for key in keys:
        if data is None:
            return []
        if not isinstance(data, dict):
            raise _Broken(text.count("\n", 0, at) + 1, f"expected a mapping that holds {key}")
        data = data.get(key)
        if found := re.compile(rf"\b{key}\b[\"']?\s*[:=.\]]").search(text, at):
            at = found.start()
    if data is None or (isinstance(data, list) and all(isinstance(glob, str) for glob in data)):
        return data or []
    raise _Broken(text.count("\n", 0, at) + 1, f"{keys[-1]} must be a list of quoted globs")


def _npm(text: str) -> Monorepo:
    string_or_comment = r'(?s)("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)'
    text = re.sub(string_or_comment, lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise _Broken(error.lineno, error.msg) from None
    is_yarn = isinstance(data, dict) and isinstance(data.get("workspaces"), dict)
    keys = ["workspaces", "packages"] if is_yarn else ["workspaces"]
    return Monorepo("package.json", _globs(text, data, *keys))


def _pnpm(text: str) -> Monorepo:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        data = YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        if re.search("tag|alias", cause):
            cause += "; quote a glob that starts with ! or *"
        raise _Broken(mark.line + 1 if mark else 1, cause) from None
    return Monorepo("package.json", _globs(text, data, "packages"))


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).rpartition(" (at ")
        line = re.search(r"\d+", place)
        raise _Broken(line[0] if line else len(text.splitlines()), cause) from None


def _cargo(text: str) -> Monorepo:
    data = _toml(text)
    members = _globs(text, data, "workspace", "members")
    # Cargo excludes everything below a path, unless a member is named there in full.
    excluded = [
        f"!{path}/**"
        for path in _globs(text, data, "workspace", "exclude")
        if not any("*" not in glob and Path(glob).is_relative_to(path) for glob in members)
    ]
    return Monorepo("Cargo.toml", members and members + excluded, "package" in data, is_strict=True)


def _uv(text: str) -> Monorepo:
    data = _toml(text)
    members = _globs(text, data, "tool", "uv", "workspace", "members")
    excluded = [f"!{glob}" for glob in _globs(text, data, "tool", "uv", "workspace", "exclude")]
    return Monorepo("pyproject.toml", members and members + excluded, "project" in data)


def _go(text: str) -> Monorepo:
    members: list[str] = []
    block: list[str] = []
    opened = 0
    for number, line in enumerate(text.split("\n"), 1):
        tokens = re.findall(r'//.*|"[^"]*"|`[^`]*`|[()]|(?:(?!//)[^\s()])+', line)
        match block + [token for token in tokens if not token.startswith("//")]:
            case [_, ")"] | [_, "(", ")"]:
                block = []
            case [verb, "("]:
                block, opened = [verb], number
            case ["use", path] if path.count('"') != 1:
                members.append(path.strip('"`'))
            case [] | ["use"] | ["go" | "toolchain" | "godebug" | "replace", *_]:
                pass
            case _:
                raise _Broken(number, "expected `use PATH`, with quotes if the path has spaces")
    if block:
        raise _Broken(opened, "this ( is never closed")
    return Monorepo("go.mod", members, is_strict=True)


_READERS: dict[str, Callable[[str], Monorepo]] = {
    "pnpm-workspace.yaml": _pnpm,
    "package.json": _npm,
    "Cargo.toml": _cargo,
    "pyproject.toml": _uv,
    "go.work": _go,
}
