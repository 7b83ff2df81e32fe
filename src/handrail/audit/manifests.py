"""The members that each kind of workspace manifest declares."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail.audit.folders import unsupported
from handrail.records import limits
from handrail.records.failures import HandrailError
from handrail.system.manifests import table
from handrail.system.text import file_text, native


@dataclass(frozen=True)
class Monorepo:
    marker: str | None  # the file that every member has
    members: list[str]  # globs; one that starts with `!` excludes
    is_strict: bool = False  # whether its own tool refuses a named member that is missing


class _Broken(Exception):
    """Its arguments are a line and a cause."""


def read_workspace(path: Path, is_absent: Callable[[str], bool]) -> Monorepo:
    """`is_absent` knows the members that git has a reason to leave out of the folder."""
    with _blaming(path):
        workspace = READERS[path.name](text := _text(path))
        for glob in workspace.members:
            if problem := unsupported(glob):
                raise _Broken(_line_of(glob, text), problem)
            is_named = not re.search(r"^[!/]|^\.\.|[*?\[]", glob)  # a folder of this tree
            marker = path.parent / native(glob) / (workspace.marker or "")
            if workspace.is_strict and is_named and not marker.is_file() and not is_absent(glob):
                raise _Broken(_line_of(glob, text), f"the member {glob} has no {workspace.marker}")
        return workspace


def is_package(path: Path) -> bool:
    """Whether this manifest has code of its own, and does more than hold a workspace."""
    with suppress(HandrailError), _blaming(path):
        if path.name == "package.json":
            data = _json(_text(path))
            return isinstance(data, dict) and bool({"main", "bin", "exports", "files"} & set(data))
        return bool({"package", "project"} & set(_toml(_text(path))))
    return False


def path_dependencies(crate: Path, workspace: Path) -> list[Path]:
    """The folders that a crate depends on, each of which Cargo counts as a member."""
    with _blaming(workspace / "Cargo.toml"):
        shared = table(_toml(_text(workspace / "Cargo.toml")), "workspace", "dependencies")
    with _blaming(crate / "Cargo.toml"):
        data = _toml(_text(crate / "Cargo.toml"))
    found = []
    for section in (data, *table(data, "target").values()):
        for kind in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name in table(section, kind):
                own = table(section, kind, name)
                start, how = (
                    (workspace, table(shared, name)) if "workspace" in own else (crate, own)
                )
                if isinstance(how.get("path"), str):
                    found.append(start / native(how["path"]))
    return found


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except _Broken as error:
        line, cause = error.args
    except UnicodeDecodeError as error:
        line, cause = error.object.count(b"\n", 0, error.start) + 1, "the text is not UTF-8"
    except RecursionError:
        line, cause = 1, "it is nested too deeply"
    except (OSError, ValueError) as error:
        line, cause = 1, str(error)
    else:
        return
    raise HandrailError(f"{path}:{line}: {cause}. Mend it, or name folders with --scope GLOB")


def _text(path: Path) -> str:
    if path.stat().st_size > limits.FILE_BYTES:
        raise _Broken(1, f"the file is larger than {limits.FILE_BYTES} bytes")
    # Java's tools take other encodings, which leave the names of modules readable.
    is_java = path.name.startswith(("pom.", "settings.gradle"))
    return file_text(path.read_bytes()) if is_java else path.read_text("utf-8-sig")


def _line_of(words: str, text: str) -> int:
    return text.count("\n", 0, max(text.find(words), 0)) + 1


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


def _uncommented(text: str, strings: str) -> str:
    string_or_comment = rf"(?s)({strings})|//[^\n]*|/\*.*?(?:\*/|\Z)"
    return re.sub(string_or_comment, lambda found: found[1] or "\n" * found[0].count("\n"), text)


def _json(text: str) -> Any:
    """Rush and Lerna allow comments, and a comma after the last item."""
    strings = r'"(?:[^"\\]|\\.)*+"?'
    text = re.sub(rf"({strings})|,(?=\s*[\]}}])", r"\1", _uncommented(text, strings))
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise _Broken(error.lineno, error.msg) from None


def _npm(text: str) -> Monorepo:
    data = _json(text)
    is_yarn = isinstance(data, dict) and isinstance(data.get("workspaces"), dict)
    keys = ["workspaces", "packages"] if is_yarn else ["workspaces"]
    return Monorepo("package.json", _globs(text, data, *keys))


def _lerna(text: str) -> Monorepo:
    return Monorepo("package.json", _globs(text, _json(text), "packages"))


def _rush(text: str) -> Monorepo:
    data = _json(text)
    projects = data.get("projects") if isinstance(data, dict) else None
    listed = projects if isinstance(projects, list) else [None]
    folders = [table(project).get("projectFolder") for project in listed]
    if not all(isinstance(folder, str) for folder in folders):
        raise _Broken(_line_of('"projects"', text), "each of projects needs a projectFolder")
    return Monorepo("package.json", list(map(str, folders)), is_strict=True)


def _nx(text: str) -> Monorepo:
    """Nx lists no projects: it takes every folder that has a project.json."""
    return Monorepo("project.json", ["**"])


def _maven(text: str) -> Monorepo:
    from xml.etree import ElementTree

    try:
        project = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise _Broken(error.position[0], str(error).partition(": line")[0]) from None
    names = [
        (module.text or "").strip()
        for tag in ("module", "subproject")
        for module in project.iterfind(f".//{{*}}{tag}s/{{*}}{tag}")
    ]
    return Monorepo("pom.xml", [re.sub(r"/[^/]*\.xml$", "", name) for name in names if name])


def _gradle(text: str) -> Monorepo:
    """Settings are a program, which is never run. Projects that it computes are found later."""
    quoted = r"""(?:"[^"\n]*"|'[^'\n]*')"""
    text = _uncommented(text, quoted)
    lists = re.findall(rf"\binclude(?:Build)?\b[ (]\s*((?:{quoted}\s*,?\s*)+)", text)
    names = [name[1:-1].lstrip(":") for each in lists for name in re.findall(quoted, each)]
    moves = re.findall(rf"project\(({quoted})\)\.projectDir\s*=[^\n]*?({quoted})\s*\)", text)
    moved = {name[1:-1].lstrip(":"): folder[1:-1] for name, folder in moves}
    folders = (moved.get(name, name.replace(":", "/")) for name in names)
    return Monorepo(None, [re.sub(r"^\$\{?(root|settings)Dir\}?/", "", each) for each in folders])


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
    if "workspace" in data and "package" in data:
        members = [*members, "."]  # its path dependencies are members too
    return Monorepo("Cargo.toml", members and members + excluded, is_strict=True)


def _uv(text: str) -> Monorepo:
    data = _toml(text)
    members = _globs(text, data, "tool", "uv", "workspace", "members")
    excluded = [f"!{glob}" for glob in _globs(text, data, "tool", "uv", "workspace", "exclude")]
    return Monorepo("pyproject.toml", members and members + excluded)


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


READERS: dict[str, Callable[[str], Monorepo]] = {
    "pnpm-workspace.yaml": _pnpm,
    "package.json": _npm,
    "lerna.json": _lerna,
    "rush.json": _rush,
    "nx.json": _nx,
    "Cargo.toml": _cargo,
    "pyproject.toml": _uv,
    "go.work": _go,
    "pom.xml": _maven,
    "settings.gradle": _gradle,
    "settings.gradle.kts": _gradle,
}
