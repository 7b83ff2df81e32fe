"""Why something failed, in a plain sentence. The exact message is always one `show` away."""

from handrail.records.failures import Failure
from handrail.report.terminal.colour import uncoloured
from handrail.system.redaction import Redactor

_CHARS = 240
# Their details are what a command printed, with stderr last.
_END_WITH_STDERR = (
    "command_failed",
    "gate_failed",
    "compensation_failed",
    "crashed",
    "setup_failed",
)
# By code. A name in braces is one of the failure's fields.
_SENTENCES = {
    "agent_failed": "the agent gave up",
    "agent_partial": "the agent did only part of the work",
    "bad_expression": "an expression in the contract could not be worked out",
    "command_failed": "the command exited with {exit}",
    "command_timeout": "the command ran out of time",
    "compensation_failed": "its compensation failed, so what it did may still stand",
    "context_full": "the agent had more to read than its model can hold",
    "crashed": "the agent's program crashed",
    "dependencies_conflict": "it cannot start from {needs}, for a conflict in {files}",
    "dependency_failed": "it depends on {needs}, which did not succeed",
    "doubts_rejected": "rejected by {by}",
    "exhausted": "the budget's limit on {budget} ({limit}) was reached",
    "files_modified_mismatch": "the agent misreported which files it changed",
    "gate_failed": 'the gate "{gate}" failed',
    "invalid_json": "the agent's answer was not JSON",
    "judge_failed": 'the judge "{gate}" gave no verdict',
    "loop_exhausted": "the work was sent back more often than the contract allows",
    "merge_conflict": "another lane changed the same lines of {path}",
    "missing_field": "the agent's answer lacked {missing_field}",
    "no-merge": "the agent merged the commit {commit} by itself, whose history would be lost",
    "no-depr-api": "the change calls a deprecated API at {file}:{line}",
    "no-secret": "the agent's work held a secret",
    "no_answer": "the agent gave no answer",
    "no_login": "the agent is not logged in",
    "nothing_changed": "the agent changed nothing",
    "outcome_unknown": "nobody knows whether the command took effect",
    "provider_timeout": "the agent ran out of time",
    "question_expired": "nobody answered in time",
    "quota": "the provider's usage limit was reached",
    "rate_limited": "the provider kept limiting the rate of calls",
    "role_violation": "the agent went outside its role",
    "routed_to_fail": "the contract sent it to `fail`",
    "setup_failed": "the workspace's setup failed",
    "step_timeout": "the step ran out of time",
    "too_many_failures": "{failed} of {total} lanes failed",
    "unavailable": "the provider could not be reached",
}


def in_words(error: Failure, redactor: Redactor) -> str:
    """With the agent's own reason, or whatever else says most."""
    try:
        sentence = _SENTENCES[error.code].format_map(error.fields)
    except KeyError:  # the message names every field, so nothing is lost
        sentence = error.message.partition(": ")[2].replace(error.code, _spaced(error.code), 1)
    reason = reason_in(error)
    return shortened(redactor.redact(f"{sentence}: {reason}" if reason else sentence))


def evidence(error: Failure) -> str:
    """Its detail, to stand below its hint. A detail may open with that very hint."""
    first, _, rest = (error.detail or "").partition("\n")
    return rest.strip("\n") if first == error.hint else error.detail or ""


def shortened(text: str, size: int = _CHARS) -> str:
    """On one line. Redact it first, since half a secret is no longer recognised."""
    text = " ".join(uncoloured(text).split())
    return text if len(text) <= size else text[:size].rstrip() + "..."


def reason_in(error: Failure) -> str | None:
    if error.code in ("agent_failed", "agent_partial", "nothing_changed"):
        return error.detail
    if error.code in _END_WITH_STDERR and "doubts" not in error.fields:
        last = (error.detail or "").strip().rpartition("\n")[2]
        if last and error.hint:
            return error.hint if last in error.hint else f"{error.hint} (last line: {last})"
        return last or error.hint
    if error.code == "role_violation" and (
        what := error.fields.get("path") or error.fields.get("command")
    ):
        return f"{error.fields.get('tool')} {what}"
    # A budget's hint is the command that is offered anyway.
    return error.fields.get("reason") or (None if error.kind == "budget_error" else error.hint)


def _spaced(code: str) -> str:
    return code.replace("_", " ")
