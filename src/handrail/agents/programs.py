"""Finding an agent's program, and whether it is new enough."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from handrail.records.failures import Failed
from handrail.records.providers import Program
from handrail.records.specs import AgentSpec
from handrail.records.version import version_numbers
from handrail.system.environment import child_environment
from handrail.system.process import Launcher

GIT = Program("git", "install a current git", oldest="2.38")
NO_UPDATES = {"DISABLE_AUTOUPDATER": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
_VERSION_SECONDS = 20
_versions: dict[tuple[str, ...], str | None] = {}


def find_program(program: Program, env: Mapping[str, str]) -> str | None:
    if found := shutil.which(program.name, path=env.get("PATH")):
        return os.path.abspath(found)
    return program.bundled() if program.bundled else None


def program_argv(program: Program, agent: AgentSpec, env: Mapping[str, str]) -> list[str] | None:
    """The agent's own `run` wins over PATH."""
    if agent.run:
        return [agent.run] if isinstance(agent.run, str) else list(agent.run)
    found = find_program(program, env)
    return [found] if found else None


def installed_version(
    program: Program, argv: Sequence[str], launcher: Launcher, env: Mapping[str, str]
) -> str | None:
    """What `--version` says. One that will do is remembered; one that will not may be upgraded."""
    if not any(program.name in os.path.basename(word) for word in argv):
        return None  # a wrapper of the user's may have a version of its own, or start a call
    key = tuple(argv)
    if key not in _versions or too_old(program, _versions[key]):
        env = {**env, **NO_UPDATES}
        said = launcher.run([*argv, "--version"], cwd=None, env=env, timeout=_VERSION_SECONDS)
        _versions[key] = None if said.exit_code else version_in(said.stdout)
    return _versions[key]


def version_in(text: str) -> str | None:
    """A wrapper that ignores `--version` may print events, whose numbers are no version."""
    found = re.search(r"(?m)^[^{\n]*?(\d+\.\d+[\w.+-]*)", text)
    return found[1] if found else None


def outdated(program: Program, agent: AgentSpec | None = None) -> str | None:
    """Outside a call: why the installed program is too old and what to do, or None.

    One that is missing or does not start is left to its first use, which keeps the evidence.
    """
    agent = agent or AgentSpec(program.name, program.name)
    env = child_environment(agent.env, agent.pass_env)
    argv = program_argv(program, agent, env)
    if not program.oldest or not argv or "{{" in " ".join(argv):  # a template is not yet filled in
        return None
    with tempfile.TemporaryDirectory() as folder, suppress(Failed):
        launcher = Launcher(Path(folder), threading.Event())
        if problem := too_old(program, installed_version(program, argv, launcher, env)):
            return f"{problem}; {program.install}"
    return None


def too_old(program: Program, version: str | None) -> str | None:
    """Why this version will not work, or None. A build from source calls itself 0.0.0."""
    if not version or not program.oldest or version.startswith("0.0.0"):
        return None
    if version_numbers(version) >= version_numbers(program.oldest):
        return None
    return f"{program.name} {version} is too old: Handrail needs {program.oldest} or later"
