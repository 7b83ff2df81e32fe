"""`workspace.setup`: what its commands depend on, and running them."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.records import limits
from handrail.records.checkouts import WorkspaceSpec
from handrail.records.failures import Failed, Failure, failure
from handrail.records.specs import Command
from handrail.system.environment import child_environment
from handrail.system.text import readable
from handrail.workspace.git.process import Git, split
from handrail.workspace.supplies.clones import clone
from handrail.workspace.supplies.inventory import Inventory

if TYPE_CHECKING:
    from handrail.system.process import Launcher

_SECONDS = 30 * 60
DEPENDS_ON = tuple(
    """
    package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml
    pnpm-workspace.yaml bun.lock bun.lockb deno.json deno.lock .npmrc .yarnrc.yml
    pyproject.toml setup.py setup.cfg *requirements*.txt *requirements*.in constraints*.txt
    **/requirements/*.txt uv.lock poetry.lock pdm.lock pylock*.toml Pipfile Pipfile.lock
    environment.yml pixi.toml pixi.lock .python-version
    go.mod go.sum go.work Cargo.toml Cargo.lock Gemfile Gemfile.lock *.gemspec
    composer.json composer.lock pom.xml *.gradle *.gradle.kts libs.versions.toml
    mix.exs mix.lock *.csproj packages.lock.json Package.swift Package.resolved
    pubspec.yaml pubspec.lock
    """.split()  # noqa: SIM905
)
_NETWORK = re.compile(
    r"(?i)ENOTFOUND|EAI_AGAIN|ECONN(?:RESET|REFUSED)|ETIMEDOUT|could not resolve host|dns error"
    r"|name resolution|connection (?:refused|reset|timed out|broken)|network is unreachable"
    r"|no space left|too many requests|service unavailable|bad gateway"
)


def inputs(spec: WorkspaceSpec, git: Git, tree: str) -> dict[str, bytes]:
    """The files of a tree whose change runs `setup` again, each with its id."""
    from handrail.records.globs import matches

    words = {w for c in spec.setup for w in re.findall(r"[\w./+@-]+", c.line)}
    named = {os.path.normpath(word) for word in words}  # as in `sh scripts/install.sh`
    globs = spec.depends_on
    if globs is None:
        globs = (*DEPENDS_ON, "/Makefile") if "make" in words else DEPENDS_ON
    entries = (entry.partition(b"\t") for entry in split(git("ls-tree", "-r", "-z", tree)))
    ids = {readable(path): facts for facts, _, path in entries}
    return {path: oid for path, oid in ids.items() if path in named or matches(globs, path)}


def run(command: Command, work: Path, env: dict[str, str], launcher: "Launcher") -> None:
    from handrail.system.sandbox import Sandbox

    done = launcher.run(
        command.argv,
        cwd=work,
        env=child_environment(env | command.env, command.pass_env),
        timeout=_SECONDS,
        sandbox=Sandbox(_borrowed(work)) if command.sandbox else None,
    ).unless_machines_fault()
    if done.exit_code or done.ended_by != "exit":
        raise Failed(
            failure(
                "environment_error",
                "setup_failed",
                hint="make this workspace.setup command work in a fresh clone, then resume",
                detail=limits.trim(done.stdout + done.stderr, limits.FEEDBACK_CHARS),
                command=command.line,
                exit=done.exit_code if done.ended_by == "exit" else done.ended_by,
            )
        )


def _borrowed(work: Path) -> tuple[Path, ...]:
    listed = (work / ".git/objects/info/alternates").read_bytes().splitlines()
    return tuple(Path(os.fsdecode(line)) for line in listed)


def may_be_the_changes_fault(cause: Failure) -> bool:
    code = cause.fields.get("exit")
    exited = isinstance(code, int) and 0 < code < 128
    return cause.code == "setup_failed" and exited and not _NETWORK.search(cause.detail or "")


def blamed_on(changed: Iterable[str], cause: Failure) -> Failure:
    hint = f"the project's set-up works without the change to {', '.join(changed)}, but not with it"
    return failure("eval_error", "setup_failed", hint=hint, detail=cause.detail, **cause.fields)


def unshare(work: Path, made: Inventory) -> bool:
    """uv and pnpm install hard links into a cache, so an edit to one would reach every project."""
    inside = (path + b"/" + name for path, f in made.folders.items() for name in split(f.files))
    paths = (bytes(work) + b"/" + path for path in (*made.files, *inside))
    shared = [path for path in paths if os.lstat(path).st_nlink > 1 and not os.path.islink(path)]
    for path in shared:
        clone(path, path + b".handrail")
        os.replace(path + b".handrail", path)
    return bool(shared)
