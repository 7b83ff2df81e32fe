"""Describing a login without showing a secret."""

import re

from handrail.records.providers import Login


def login_text(login: Login) -> str:
    model = f"the model {login.model}" if login.model else "its default model"
    return f"uses {login.kind}, and {model}"


def host_of(url: str) -> str:
    """An address's other parts may hold a login."""
    return re.split(r"[/?#]", url.partition("://")[2].rpartition("@")[2])[0] or "a gateway"
