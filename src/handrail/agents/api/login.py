"""Which server a model's name stands for, and which key goes to it."""

from typing import NamedTuple

from handrail.agents.logins import host_of
from handrail.records.providers import Login
from handrail.records.specs import AgentSpec
from handrail.system.environment import child_environment


class Endpoint(NamedTuple):
    vendor: str  # whose protocol it speaks
    model: str
    url: str | None  # None is the vendor's own
    key_name: str
    key: str | None


def endpoint(agent: AgentSpec) -> Endpoint:
    written = agent.model or ""
    vendor, _, name = written.partition(":")
    named = vendor in ("openai", "anthropic")
    if not named:  # the colon of `llama3:8b` is part of its name
        name = written
        vendor = "anthropic" if name.startswith("claude") and not agent.base_url else "openai"
    key_name, url_name = f"{vendor.upper()}_API_KEY", f"{vendor.upper()}_BASE_URL"
    # A vendor's key goes to another server only when the contract says so.
    own = (key_name, url_name) if named or not agent.base_url else ()
    env = child_environment(agent.env, (*own, *agent.pass_env))
    url = agent.base_url or env.get(url_name)
    return Endpoint(vendor, name, url=url, key_name=key_name, key=env.get(key_name))


def describe(agent: AgentSpec) -> Login:
    server = endpoint(agent)
    kind = f"the key in {server.key_name}" if server.key else "no key"
    return Login(kind + (f", through {host_of(server.url)}" if server.url else ""), server.model)
