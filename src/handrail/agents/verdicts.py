"""The ways in which a call can end, in the same words on every provider."""

from typing import Any

from handrail.agents.base import AgentResult
from handrail.records import limits
from handrail.records.failures import Failure, Kind, failure
from handrail.system.process import Finished
from handrail.system.text import storable

_CODES: dict[str, tuple[Kind, str | None]] = {
    "provider_timeout": ("tool_error", "raise the step's `timeout`, or give it less to do"),
    "rate_limited": ("tool_error", "run fewer agents at once"),
    "unavailable": ("tool_error", None),
    "crashed": ("tool_error", None),
    "output_limit": ("tool_error", "make the agent print less"),
    "looping": ("tool_error", "it repeated itself; make the goal clearer, or try another model"),
    "context_full": ("tool_error", "give the step less to read, or split it"),
    "no_answer": ("validation_error", "end with one JSON object"),
    "refused": ("validation_error", None),
    "truncated": ("validation_error", "give a shorter answer"),
    "answer_too_large": ("validation_error", "give a shorter answer"),
    "no_login": ("environment_error", "log in, or let its key through with --pass-env NAME"),
    "quota": ("environment_error", "wait for the limit to reset or add credit, then resume"),
    "unknown_model": ("environment_error", "check `model`, and that your account may use it"),
    "request_rejected": ("environment_error", "check the agent's settings and the output schema"),
    "sandbox_unavailable": ("environment_error", None),
    "version_too_old": ("environment_error", None),
    "startup_failed": ("environment_error", "check the agent's settings and its version"),
}


def agent_failure(code: str, detail: str | None = None, **fields: Any) -> Failure:
    """`fields` may also hold `retry_at`, and a better `hint` than the code's own."""
    kind, hint = _CODES[code]
    return failure(kind, code, **{"hint": hint, "detail": detail or None, **fields})


def timed_out(seconds: float) -> Failure:
    return agent_failure("provider_timeout", timeout=f"{seconds:g}s")


def too_many_tool_calls(limit: int) -> Failure:
    hint = f"make at most {limit} tool calls"
    return failure("contract_error", "role_violation", tool="max_tool_calls", hint=hint)


def cut_short(finished: Finished, timeout: float) -> Failure | None:
    """Why the launcher had to end the program, if it did."""
    if finished.ended_by == "timeout":
        return timed_out(timeout)
    return agent_failure("output_limit") if finished.ended_by == "output_limit" else None


def crashed(finished: Finished) -> Failure:
    return agent_failure("crashed", finished.stderr, exit=finished.exit_code)


def answer_too_large() -> Failure:
    return agent_failure("answer_too_large", limit=limits.ANSWER_BYTES)


def conclude(result: AgentResult, verdict: str | Failure | None) -> AgentResult:
    """Give the result its failure, or its text if that can be an answer at all."""
    if isinstance(verdict, Failure):
        result.failure = verdict
    elif not verdict or verdict.isspace():
        result.failure = agent_failure("no_answer")
    elif len(storable(verdict).encode()) > limits.ANSWER_BYTES:
        result.failure = answer_too_large()
    else:
        result.text = verdict
    return result
