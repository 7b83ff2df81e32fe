"""`handrail doctor`: what is installed, what works, and what to fix. It calls no model."""

import sys
import tempfile
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import msgspec

from handrail.agents.logins import login_text
from handrail.agents.programs import GIT, NO_UPDATES, find_program, too_old, version_in
from handrail.agents.registry import ProviderError, provider_named, provider_names
from handrail.cli.flags import Flags
from handrail.cli.trial import try_tests
from handrail.records.failures import Failed, missing_extra
from handrail.records.providers import Extra, Login, Program
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment
from handrail.system.process import Launcher
from handrail.system.sandbox import sandbox_problem
from handrail.system.text import one_line

_SECONDS = 30

_BUBBLEWRAP = Program("bwrap", "only `sandbox: true` needs it: install bubblewrap (Linux only)")

_PRICES = Extra("prices", "genai-prices", ("genai_prices",))

_NAMESPACES = "allow unprivileged user namespaces, which containers and AppArmor often forbid"


class Check(msgspec.Struct):
    name: str
    status: str  # ok, missing or broken
    version: str | None = None
    sandbox: bool | None = None  # None for a program that has no sandbox of its own
    problem: str | None = None
    fix: str | None = None
    login: str | None = None  # its kind, and never a secret
    model: str | None = None


def flags(add: Flags) -> None:
    add.repo()
    add.switch("--json", "print JSON")


def main(args: Namespace) -> int:
    """Exits 1 when git is missing, or something that is installed is too old or does not work."""
    programs, extras, unloadable = [GIT, _BUBBLEWRAP], [], []
    agents: dict[str, AgentSpec] = {}  # by the program that each one runs
    for name in provider_names():
        try:
            facts = provider_named(name).FACTS
        except ProviderError as error:
            unloadable.append(Check(name, "broken", problem=str(error)))
        else:
            programs += facts.programs
            for program in facts.programs:
                preset = program.name if program.name in facts.presets else None
                agents[program.name] = AgentSpec(program.name, name, preset=preset)
            extras += [facts.extra] if facts.extra else []
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        launcher = Launcher(Path(folder), threading.Event())
        checks = list(pool.map(lambda program: _program(program, launcher), programs))
    for check in checks:
        if check.status == "ok" and check.name in agents:
            _add_login(check, agents[check.name])
    checks += [*map(_extra, [*extras, _PRICES]), *unloadable]
    if checks[0].status == "ok" and (trial := try_tests(args.repo)):
        checks.append(Check("tests", trial.status, problem=trial.problem, fix=trial.fix))
    ok = checks[0].status == "ok" and all(check.status != "broken" for check in checks)
    if args.json:
        print(msgspec.json.encode({"ok": ok, "checks": checks}).decode("utf-8"))
    else:
        sys.stdout.writelines(map(_describe, checks))
    return 0 if ok else 1


def _describe(check: Check) -> str:
    sandbox = {True: "sandbox works", False: "sandbox fails", None: ""}[check.sandbox]
    lines = [f"{check.name:<11}{check.status:<9}{check.version or '':<12}{sandbox}".rstrip()]
    notes = [
        check.login and login_text(Login(check.login, check.model)),
        check.problem,
        check.fix and f"fix: {check.fix}",
    ]
    lines += [f"  {note}" for note in notes if note]
    return "".join(one_line(line) + "\n" for line in lines)


def _add_login(check: Check, agent: AgentSpec) -> None:
    if describe := provider_named(agent.provider).FACTS.login:
        try:
            check.login, check.model = describe(agent, ".")
        except Failed as failed:
            check.status = "broken"
            check.problem, check.fix = failed.failure.detail, failed.failure.hint


def _program(wanted: Program, launcher: Launcher) -> Check:
    name = "bubblewrap" if wanted is _BUBBLEWRAP else wanted.name
    env = child_environment(NO_UPDATES, ["CODEX_HOME"])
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
    version = version_in(said)
    if problem := too_old(wanted, version):
        return Check(name, "broken", version, problem=problem, fix=wanted.install)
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
