"""What a test command runs: the scripts that do its checking, its plug-ins, and its tools."""

import json
import posixpath
import re
from contextlib import suppress
from functools import cached_property

from handrail.proof.change.mentions import Trees, texts

_SCRIPT = re.compile(
    r"""(?mx) (?: (?:^|[;&|(@\[]|:\s*"(?!\s))\s*(?:\w+=\S*\s+)* (?=["']?\.{0,2}[\w.-]*/)
    | (?<![\w.-])(?:(?:ba|z|da)?sh|source|python[\d.]*|node|tsx|ruby|perl|php)\s+
      (?:-[a-ln-z-]\S*\s+)* )
    ["']?([\w./-]+)"""
)
_PYTHON_MODULE = re.compile(r"\bpython[\d.]*\s+-m\s+([\w.]+)")
_SHELL = re.compile(r"#!.*sh\b")
_CHECKING_NAME = re.compile(r"test|check|verify|lint|(?:^|[/_-])ci\b")
_STARTS_A_CHECKER = re.compile(
    r"\b(?:pytest|unittest|jest|vitest|mocha|bats|tox|ruff|mypy|eslint|tsc|mvn|gradlew?)\b"
    r"|\b(?:go|cargo|npm|pnpm|yarn|make)(?: run)? (?:test|check)\b|--test\b"
)
# What is named in one of these ways is judged by the caller, and not by its own exit code.
_EXAMINED = re.compile(
    r"""(?x) [$<]\([^()]*\) | \bsource\s+\S+ | \bgrep\s (?:'[^'\n]*'|"[^"\n]*"|[^;&|\n"'])*
    | \b(?:(?:ba)?sh\ -n|node\ --check|(?:node|ruby|perl)\ -c|php\ -l)\s+\S+
    | [^;&|\n]{1,500} (?= \|\s*(?:grep|diff|cmp)\b | \s>\s*[\w"$] .*\s*(?:grep|diff|cmp)\b )
    """
)
_BUILD_FILES = ("Makefile", "package.json", "justfile", "tox.ini")
_CONFIGURES = re.compile(
    r"(?:^|/)(?:pytest\.ini|pyproject\.toml|setup\.cfg|tox\.ini|conftest\.py|Makefile|justfile"
    r"|package\.json|(?:jest|vite|vitest)\.config\.\w+|\.(?:coverage|nyc|c8)rc[.\w]*|noxfile\.py"
    r"|\.pre-commit-config\.yaml|(?:lib|main)\.rs)$"
)
_PRELOADS = re.compile(
    r"""(?x) (?<![\w-])(?:-p|-r|--require|--import)[\ =]([\w./-]+)
    | \b(?:pytest_plugins|setupFiles\w*|globalSetup)\W?\s*[=:]\s*(\[[^\]]*\]|\S+)
    """
)
# Settings that turn a check on, whatever the command says.
_ALWAYS_ON = re.compile(
    r"\baddopts\s*=\s*(?:\[[^\]]*\]|.*(?:\n[ \t].*)*)|ts-jest|collectCoverage\b|#!\[deny\("
)
_THRESHOLD = re.compile(r"(?i)fail_under|thresholds?\b|check-coverage")
_COVERAGE = ("--cov", "--coverage", "coverage", "collectCoverage", "c8", "nyc")
_MAKE_RULE = re.compile(r"(?m)^([\w-]+)[^:=\n]*[:=](.*(?:\n(?:[ \t].*)?$)*)")
_WHOLE_FILE = re.compile(r"(?:^|/)\.?(tox|nox|pre-commit)[^/]*$")


class Command:
    """As it runs in the old tree, which the change's author could not arrange."""

    def __init__(self, text: str, trees: Trees, base: str) -> None:
        self._text, self._trees, self._base = text, trees, base

    @cached_property
    def settings(self) -> dict[str, str]:
        """The files that could tell a runner what to do."""
        wanted = list(filter(_CONFIGURES.search, self._trees.files(self._base)))
        return texts(self._trees, self._base, wanted)

    @cached_property
    def scripts(self) -> dict[str, str]:
        """Those whose exit code decides, and those that start tests or are named for that."""
        named = _scripts_in(_EXAMINED.sub("", self._text))
        scripts = dict.fromkeys(named, "") | texts(self._trees, self._base, named)
        callers = [self._text, *scripts.values(), *(self.settings.get(f, "") for f in _BUILD_FILES)]
        for caller in callers:
            deciding = _scripts_in(_EXAMINED.sub("", caller))
            called = texts(self._trees, self._base, _scripts_in(caller) - scripts.keys())
            for path, text in called.items():
                is_shell = path.endswith((".sh", ".bash")) or _SHELL.match(text)
                checks = is_shell and (path in deciding or _STARTS_A_CHECKER.search(text))
                if checks or _CHECKING_NAME.search(path):
                    scripts[path] = text
                    callers.append(text)
        return scripts

    @cached_property
    def preloaded(self) -> set[str]:
        """The plug-ins and set-up files that the runner is given, as paths with no extension."""
        found = set()
        for path, text in {"": self._text, **self.settings}.items():
            named = " ".join(map("".join, _PRELOADS.findall(text))).replace("<rootDir>", ".")
            for name in re.findall(r"[\w./-]+", named):
                module = posixpath.splitext(name)[0] if "/" in name else name.replace(".", "/")
                found.add(posixpath.normpath(posixpath.join(posixpath.dirname(path), module)))
        return found

    @cached_property
    def expanded(self) -> str:
        """Its text, with that of each script, target and task that it comes to by name."""
        tasks = [(posixpath.basename(path), text) for path, text in self.scripts.items()]
        reached = [self._text]
        for path, text in self.settings.items():
            tasks += _tasks(path, text)
            reached += _ALWAYS_ON.findall(text)
            tasks += [(word, least) for least in _THRESHOLD.findall(text) for word in _COVERAGE]
        for text in reached:
            words = set(re.findall(r"[\w.-]+", text))
            reached += [body for name, body in tasks if name in words]
            tasks = [task for task in tasks if task[0] not in words]
        return "\n".join(reached)


def _tasks(path: str, text: str) -> list[tuple[str, str]]:
    """Each with the word that starts it."""
    if tool := _WHOLE_FILE.search(path):
        return [(tool[1], text)]
    if path.endswith(("Makefile", "justfile")):
        return _MAKE_RULE.findall(text)
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        scripts = json.loads(text.removeprefix("\ufeff"))["scripts"].items()
        return [(re.sub(r"^(?:pre|post)(?=test)|:.*", "", name), str(s)) for name, s in scripts]
    return []


def _scripts_in(text: str) -> set[str]:
    modules = (f"{name.replace('.', '/')}.py" for name in _PYTHON_MODULE.findall(text))
    folders = ["", *re.findall(r"\bcd\s+([\w./-]+)", text)]
    names = (*_SCRIPT.findall(text), *modules)
    return {posixpath.normpath(posixpath.join(top, name)) for name in names for top in folders}
