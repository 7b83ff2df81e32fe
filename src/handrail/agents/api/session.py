"""A model API: OpenAI, Anthropic, or any server that speaks OpenAI's chat completions."""

from importlib.util import find_spec

from handrail.agents import verdicts
from handrail.agents.api import EXTRA
from handrail.agents.attachments import project_instructions
from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.deadline import within_timeout
from handrail.agents.prompt import render_prompt
from handrail.records.failures import failure, missing_extra


def call(request: AgentRequest) -> AgentResult:
    instructions = project_instructions(request.checkout)
    result = AgentResult(prompt=render_prompt(request, instructions=instructions))
    if not all(map(find_spec, EXTRA.modules)):
        hint = missing_extra("api")
        result.failure = failure("environment_error", "missing_extra", extra="api", hint=hint)
        return result
    from handrail.agents.api.loop import converse

    return verdicts.conclude(result, within_timeout(request, lambda timed: converse(timed, result)))
