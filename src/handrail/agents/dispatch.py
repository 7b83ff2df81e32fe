"""One call to any provider, with what every provider's agent is given."""

import json
import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from handrail.agents.base import REJECTED_PATCH, AgentRequest, AgentResult
from handrail.agents.registry import provider_named
from handrail.system.text import encode


def call_agent(request: AgentRequest) -> AgentResult:
    """May raise Stopped or Failed. An agent with a checkout also gets a scratch folder."""
    provider = provider_named(request.agent.provider)
    # A worker on another machine has only the checkout.
    folders = filter(os.path.isdir, filter(None, [request.repo, request.checkout]))
    if provider.FACTS.login and (repo := next(folders, None)):
        provider.FACTS.login(request.agent, str(repo))  # raises if the login is in doubt
    if request.checkout is None:
        return provider.call(request)
    # Not in the run's own folder: tests put sockets in TMPDIR, and a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="handrail-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        if request.rejected_patch:
            (scratch / REJECTED_PATCH).write_bytes(encode(request.rejected_patch))
        env = {**request.env, "HANDRAIL_SCRATCH": str(scratch)}
        result = provider.call(replace(request, scratch=scratch, env=env))
    if result.text and result.prompt:  # a model's answer, not a program's
        result.text = _from_the_root(result.text, request.checkout)
    return result


def _from_the_root(answer: str, checkout: Path) -> str:
    """Models name files as their tools do, in full. The checkout's path outlives no call."""
    folders = {f"{checkout}/", f"{checkout.resolve()}/"}
    spellings = folders | {json.dumps(folder)[1:-1] for folder in folders}
    return re.sub(rf"(?<![\w/])({'|'.join(map(re.escape, spellings))})(?=[\w.])", "", answer)
