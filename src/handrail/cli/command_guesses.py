"""Guessing a project's test command from its files. Nothing is run."""

import json
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from handrail.system.text import file_text


class Guess(NamedTuple):
    test: str
    because: str  # the file that says so
    setup: str | None = None  # installs the dependencies
    installed: bool = True  # whether they are there already, to be copied


# A lockfile, the test command that goes with it, and the install command.
_NODE = (
    ("pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn test", "yarn install"),
    ("bun.lock", "bun run test", "bun install"),
    ("bun.lockb", "bun run test", "bun install"),
    ("package-lock.json", "npm test", "npm ci"),
    ("package.json", "npm test", "npm install --no-package-lock"),
)
_MAY_NAME_PYTEST = (
    *("pytest.ini", "pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "conftest.py"),
    *("requirements.txt", "requirements-dev.txt"),
)
_PYTHON_TESTS = ("test*.py", "test*/test*.py", "test*/*/test*.py", "*/test*/test*.py", "*_test.py")
_BY_ONE_FILE = {
    "go.mod": "go test ./...",
    "Cargo.toml": "cargo test --workspace",
    "mvnw": "./mvnw test",
    "pom.xml": "mvn test",
    "gradlew": "./gradlew test",
    "build.gradle": "gradle test",
    "build.gradle.kts": "gradle test",
    "mix.exs": "mix test",
    "Package.swift": "swift test",
    ".rspec": "bundle exec rspec",
}


def guesses(repo: Path) -> list[Guess]:
    """The likeliest first."""
    finders: tuple[Callable[[Path], Guess | None], ...] = (_python, _by_one_file, _node, _make)
    found = [guess for finder in finders if (guess := finder(repo))]
    # A stray test script says less than a manifest does.
    return sorted(found, key=lambda guess: guess.test.startswith("python3 -m"))


def _text(path: Path) -> str:
    with suppress(OSError):
        return file_text(path.read_bytes())
    return ""


def _node(repo: Path) -> Guess | None:
    try:
        manifest = json.loads(_text(repo / "package.json"))
        script = str(manifest.get("scripts", {}).get("test", ""))
    except (ValueError, AttributeError, RecursionError):
        return None
    test, setup = next((test, setup) for name, test, setup in _NODE if (repo / name).exists())
    if not script or "no test specified" in script:
        if not manifest.get("workspaces") or test != "npm test":
            return None
        test = "npm test --workspaces --if-present"
    needs = any(manifest.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    if not needs:
        return Guess(test, "package.json")
    return Guess(test, "package.json", setup, installed=(repo / "node_modules").is_dir())


def _python(repo: Path) -> Guess | None:
    if not (guess := _python_runner(repo)):
        return None
    if (repo / "uv.lock").exists():
        return Guess(f"uv run {guess.test}", f"{guess.because} and uv.lock")
    if (repo / "poetry.lock").exists():
        return Guess(
            test=f"poetry run {guess.test}",
            because=f"{guess.because} and poetry.lock",
            setup="POETRY_VIRTUALENVS_IN_PROJECT=1 poetry install",
            installed=(repo / ".venv").is_dir(),
        )
    return guess


def _python_runner(repo: Path) -> Guess | None:
    for name in _MAY_NAME_PYTEST:
        if (repo / name).exists() and "pytest" in name + _text(repo / name):
            return Guess("pytest", name)
    if (repo / "manage.py").exists():
        return Guess("python3 manage.py test", "manage.py")
    tests = (path for glob in _PYTHON_TESTS for path in sorted(repo.glob(glob)))
    if not (test := next(tests, None)):
        return None
    found = test.relative_to(repo)
    if "TestCase" not in _text(test):
        return Guess("python3 -m pytest", str(found))
    if test.parent == repo or (test.parent / "__init__.py").exists():
        return Guess("python3 -m unittest", str(found))
    return Guess(f"python3 -m unittest discover -s {shlex.quote(str(found.parent))}", str(found))


def _by_one_file(repo: Path) -> Guess | None:
    found = (Guess(test, name) for name, test in _BY_ONE_FILE.items() if (repo / name).exists())
    return next(found, None)


def _make(repo: Path) -> Guess | None:
    targets = re.findall(r"(?m)^(tests?|check)\s*:(?!=)", _text(repo / "Makefile"))
    return Guess(f"make {max(targets)}", "Makefile") if targets else None
