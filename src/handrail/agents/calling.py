"""One call to any provider, with what every provider's agent is given."""

from dataclasses import replace

from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.registry import provider_named

REJECTED_PATCH = "rejected.patch"


def call_agent(request: AgentRequest) -> AgentResult:
    """May raise Stopped or Failed. An agent with a checkout also gets a scratch folder."""
    provider = provider_named(request.agent.provider)
    if request.checkout is None:
        return provider.call(request)
    with request.launcher.temp_dir() as scratch:
        if request.rejected_patch:
            patch = request.rejected_patch.encode("utf-8", "surrogateescape")
            (scratch / REJECTED_PATCH).write_bytes(patch)
        # zsh keeps here-documents under TMPPREFIX, whatever TMPDIR says.
        env = {"TMPDIR": str(scratch), "TMPPREFIX": str(scratch / "zsh"), **request.env}
        env["HANDRAIL_SCRATCH"] = str(scratch)
        return provider.call(replace(request, scratch=scratch, env=env))
