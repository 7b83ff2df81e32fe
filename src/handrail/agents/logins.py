"""Describing a login without showing a secret, and refusing one that is in doubt."""

import re

from handrail.agents import verdicts
from handrail.records.failures import Failed
from handrail.records.providers import Login


def login_text(login: Login) -> str:
    model = f"the model {login.model}" if login.model else "its default model"
    return f"uses {login.kind}, and {model}"


def unchosen_login(file: str, key: str, to_choose: str) -> Failed:
    """A repository's settings are off, so to go on would bill another account than they name."""
    detail = f"the repository's {file} chooses a login with {key}, but its settings are not used"
    hint = f"copy {key} to your own settings for this agent, or {to_choose}"
    return Failed(verdicts.agent_failure("no_login", detail, hint=hint))


def host_of(url: str) -> str:
    """An address's other parts may hold a login."""
    return re.split(r"[/?#]", url.partition("://")[2].rpartition("@")[2])[0] or "a gateway"
