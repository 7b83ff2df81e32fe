"""`handrail doctor`: what is installed, what works, and what to fix. It calls no model."""

import re
import sys
import tempfile
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import msgspec

from handrail.agents.programs import find_program
from handrail.agents.registry import ProviderError, provider_named, provider_names
from handrail.records.failures import Failed, missing_extra
from handrail.records.providers import Extra, Program
from handrail.system.environment import child_environment
from handrail.system.process import Launcher
from handrail.system.sandbox import sandbox_problem
from handrail.system.text import one_line

_SECONDS = 30
_GIT = Program("git", "install git")
_BUBBLEWRAP = Program("bwrap", "only `sandbox: true` needs it: install bubblewrap (Linux only)")
_PRICES = Extra("prices", "genai-prices", ("genai_prices",))
_QUIET = {"DISABLE_AUTOUPDATER": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
_NAMESPACES = "allow unprivileged user namespaces, which containers and AppArmor often forbid"


class Check(msgspec.Struct):
    name: str
    status: str  # ok, missing or broken
    version: str | None = None
    sandbox: bool | None = None  # None for a program that has no sandbox of its own
    problem: str | None = None
    fix: str | None = None


def doctor(args: Namespace) -> int:
    """Exits 1 when git is missing, or when something that is installed does not work."""
    programs, extras, unloadable = [_GIT, _BUBBLEWRAP], [], []
    for name in provider_names():
        try:
            facts = provider_named(name).FACTS
        except ProviderError as error:
            unloadable.append(Check(name, "broken", problem=str(error)))
        else:
            programs += facts.programs
            extras += [facts.extra] if facts.extra else []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        launcher = Launcher(Path(folder), threading.Event())
        checks = list(pool.map(lambda program: _program(program, launcher), programs))
    checks += [*map(_extra, [*extras, _PRICES]), *unloadable]
    ok = checks[0].status == "ok" and all(check.status != "broken" for check in checks)
    if args.json:
        print(msgspec.json.encode({"ok": ok, "checks": checks}).decode("utf-8"))
    else:
        sys.stdout.writelines(map(_describe, checks))
    return 0 if ok else 1


def _describe(check: Check) -> str:
    sandbox = {True: "sandbox works", False: "sandbox fails", None: ""}[check.sandbox]
    lines = [f"{check.name:<11}{check.status:<9}{check.version or '':<12}{sandbox}".rstrip()]
    lines += [f"  {note}" for note in (check.problem, check.fix and f"fix: {check.fix}") if note]
    return "".join(one_line(line) + "\n" for line in lines)


def _program(wanted: Program, launcher: Launcher) -> Check:
    name = "bubblewrap" if wanted is _BUBBLEWRAP else wanted.name
    env = child_environment(_QUIET, ["CODEX_HOME"])
    if not (program := find_program(wanted, env)):
        return Check(name, "missing", fix=wanted.install)

    def ask(*arguments: str) -> tuple[bool, str]:
        try:
            done = launcher.run([program, *arguments], cwd=None, env=env, timeout=_SECONDS)
        except Failed as error:
            return False, error.failure.detail or error.failure.message
        if done.ended_by == "exit" and not done.exit_code:
            return True, done.stdout
        return False, done.stderr.strip()[-300:] or f"{done.ended_by} {done.exit_code}"

    works, said = ask("--version")
    if not works:
        return Check(name, "broken", problem=said, fix=wanted.install)
    found = re.search(r"\d+\.\d+[\w.+-]*", said)
    version = found[0] if found else None
    if wanted.sandbox_check:
        works, said = ask(*wanted.sandbox_check)
    elif wanted is _BUBBLEWRAP:
        said = sandbox_problem() or ""
        works = not said
    else:
        return Check(name, "ok", version)
    if works:
        return Check(name, "ok", version, sandbox=True)
    return Check(name, "broken", version, False, said, _NAMESPACES)


def _extra(extra: Extra) -> Check:
    if not all(map(find_spec, extra.modules)):
        return Check(extra.name, "missing", fix=missing_extra(extra.name))
    return Check(extra.name, "ok", metadata.version(extra.package))
