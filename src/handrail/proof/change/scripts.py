"""The scripts that do a test command's checking, as against those that it checks."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping

_SCRIPT = re.compile(
    r"""(?mx) (?: (?:^|[;&|("@])\s*(?:\w+=\S*\s+)* (?=\.{0,2}[\w.-]*/)
    | (?<![\w.-])(?:(?:ba|z|da)?sh|source|python[\d.]*|node|tsx|ruby|perl|php)\s+
      (?:-[a-ln-z-]\S*\s+)* )
    ["']?([\w./-]+)"""
)
_PYTHON_MODULE = re.compile(r"\bpython[\d.]*\s+-m\s+([\w.]+)")
_BUILD_FILES = ("Makefile", "package.json", "justfile", "tox.ini")
_SHELL = re.compile(r"#!.*sh\b")
_CHECKING_NAME = re.compile(r"test|check|verify|lint|(?:^|[/_-])ci\b")
_STARTS_A_CHECKER = re.compile(
    r"\b(?:pytest|unittest|jest|vitest|mocha|bats|tox|ruff|mypy|eslint|tsc|mvn|gradlew?)\b"
    r"|\b(?:go|cargo|npm|pnpm|yarn|make)(?: run)? (?:test|check)\b|--test\b"
)
# A script that is called in one of these ways is judged by its caller, and not by its exit code.
_EXAMINED = re.compile(
    r"""(?x) [$<]\([^()]*\) | \bsource\s+\S+
    | [^;&|\n]{1,500} (?= \|\s*(?:grep|diff|cmp)\b | \s>\s*[\w"$] .*\s*(?:grep|diff|cmp)\b )
    """
)
_CONFIGURES = re.compile(
    r"(?:^|/)(?:pytest\.ini|pyproject\.toml|setup\.cfg|tox\.ini|conftest\.py|Makefile"
    r"|package\.json|(?:jest|vite|vitest)\.config\.\w+)$"
)
_PRELOADS = re.compile(
    r"""(?x) (?<![\w-])(?:-p|-r|--require|--import)[\ =]([\w./-]+)
    | \b(?:pytest_plugins|setupFiles\w*|globalSetup)\W?\s*[=:]\s*(\[[^\]]*\]|\S+)
    """
)


def configuring(files: Iterable[str]) -> list[str]:
    """The files that could tell a runner what to load."""
    return list(filter(_CONFIGURES.search, files))


def preloaded(settings: Mapping[str, str]) -> set[str]:
    """The plug-ins and set-up files that these texts name, as paths with no extension."""
    found = set()
    for path, text in settings.items():
        named = " ".join(map("".join, _PRELOADS.findall(text))).replace("<rootDir>", ".")
        for name in re.findall(r"[\w./-]+", named):
            module = posixpath.splitext(name)[0] if "/" in name else name.replace(".", "/")
            found.add(posixpath.normpath(posixpath.join(posixpath.dirname(path), module)))
    return found


def checking_scripts(command: str, read: Callable[[Collection[str]], dict[str, str]]) -> set[str]:
    """Those whose exit code decides, and those that start tests or are named for that."""
    scripts = _scripts_in(_EXAMINED.sub("", command))
    callers = [command, *read({*scripts, *_BUILD_FILES}).values()]
    while callers:
        caller = callers.pop()
        deciding = _scripts_in(_EXAMINED.sub("", caller))
        for path, text in read(_scripts_in(caller) - scripts).items():
            is_shell = path.endswith((".sh", ".bash")) or _SHELL.match(text)
            checks = is_shell and (path in deciding or _STARTS_A_CHECKER.search(text))
            if checks or _CHECKING_NAME.search(path):
                scripts.add(path)
                callers.append(text)
    return scripts


def _scripts_in(text: str) -> set[str]:
    modules = (f"{name.replace('.', '/')}.py" for name in _PYTHON_MODULE.findall(text))
    folders = ["", *re.findall(r"\bcd\s+([\w./-]+)", text)]
    names = (*_SCRIPT.findall(text), *modules)
    return {posixpath.normpath(posixpath.join(top, name)) for name in names for top in folders}
