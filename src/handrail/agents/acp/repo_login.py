"""A repository's choice of login for Gemini CLI, or for its fork Qwen Code."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

from handrail.agents.acp.settings_files import setting, text_of
from handrail.agents.logins import unchosen_login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment

AUTH_TYPE = ("security", "auth", "selectedType")


def refuse_login_in(folder: Path, ours: Path, agent: AgentSpec, globs: list[str]) -> None:
    """`folder` holds the repository's settings, and `ours` is the user's file."""

    def is_login(name: str) -> bool:
        is_account = re.search("_(KEY|URL|PROJECT|CREDENTIALS|VERTEXAI)$", name)
        return bool(is_account) and any(fnmatchcase(name, glob) for glob in globs)

    if any(map(is_login, agent.env)):
        return
    to_choose = "set a login's variable in the agent's `env`"
    for keys in (AUTH_TYPE, ("modelProviders",)):
        if setting(folder / "settings.json", *keys) not in (None, setting(ours, *keys)):
            raise unchosen_login(f"{folder.name}/settings.json", ".".join(keys), to_choose)
    env, own = child_environment({}, globs), _assigned(ours.with_name(".env"))
    for name, value in _assigned(folder / ".env").items():
        if is_login(name) and name not in env and value != own.get(name):  # the shell would win
            raise unchosen_login(f"{folder.name}/.env", name, to_choose)


def _assigned(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?m)^[ \t]*(?:export +)?(\w+) *= *(\S+)", text_of(path)))
