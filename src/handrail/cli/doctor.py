"""`handrail doctor`: what is installed, what works, and what to fix. It calls no model."""

import os
import re
import shutil
import sys
import tempfile
import threading
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import msgspec

from handrail.agents import api, codex
from handrail.records.failures import Failed, missing_extra
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment
from handrail.system.process import Launcher
from handrail.system.sandbox import sandbox_problem
from handrail.system.text import one_line

_SECONDS = 30
_INSTALL = {
    "git": "install git",
    "bubblewrap": "only `sandbox: true` needs it: install bubblewrap (Linux only)",
    "codex": "npm install -g @openai/codex",
    "claude": "npm install -g @anthropic-ai/claude-code",
    "gemini": "npm install -g @google/gemini-cli",
    "opencode": "npm install -g opencode-ai",
}
_EXTRAS = {  # the package whose version is shown, and the modules that must be there
    "api": ("pydantic-ai-slim", api.MODULES),
    "prices": ("genai-prices", ("genai_prices",)),
}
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
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        launcher = Launcher(Path(folder), threading.Event())
        checks = [*pool.map(lambda name: _program(name, launcher), _INSTALL), *map(_extra, _EXTRAS)]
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


def _program(name: str, launcher: Launcher) -> Check:
    env = child_environment(_QUIET, ["CODEX_HOME"])
    if not (program := _find(name, env)):
        return Check(name, "missing", fix=_INSTALL[name])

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
        return Check(name, "broken", problem=said, fix=_INSTALL[name])
    found = re.search(r"\d+\.\d+[\w.+-]*", said)
    version = found[0] if found else None
    if name == "codex":
        works, said = ask("sandbox", "--", "/bin/sh", "-c", ":")
    elif name == "bubblewrap":
        said = sandbox_problem() or ""
        works = not said
    else:
        return Check(name, "ok", version)
    if works:
        return Check(name, "ok", version, sandbox=True)
    return Check(name, "broken", version, False, said, _NAMESPACES)


def _find(name: str, env: dict[str, str]) -> str | None:
    if name == "codex":  # it may also come as a Python package
        try:
            return codex.find_program(AgentSpec(name, "codex"), env)[0]
        except Failed:
            return None
    found = shutil.which("bwrap" if name == "bubblewrap" else name)
    return found and os.path.abspath(found)


def _extra(name: str) -> Check:
    package, modules = _EXTRAS[name]
    if not all(map(find_spec, modules)):
        return Check(name, "missing", fix=missing_extra(name))
    return Check(name, "ok", metadata.version(package))
