"""Reading the outcome of a command, whether it was a step, a gate or a clean-up."""

from typing import Any

from handrail.core.run import Run
from handrail.records import limits
from handrail.records.failures import Failure, failure
from handrail.records.inputs import Broke, CommandFinished, Lost


def command_failure(run: Run, outcome: CommandFinished | Broke, **fields: Any) -> Failure | None:
    """Why a command that should exit with 0 did not."""
    if outcome.failure or isinstance(outcome, Broke) or outcome.exit_code == 0:
        return outcome.failure
    detail = printed(run, outcome.effect)
    return failure("eval_error", "command_failed", detail=detail, **fields, exit=outcome.exit_code)


def was_cut_off(outcome: CommandFinished | Broke | Lost) -> bool:
    """For a compensation or a `finally`. No pause can hold those, so they are tried again."""
    git_failed = isinstance(outcome, Broke) and outcome.failure.code == "git_failed"
    return isinstance(outcome, Lost) or git_failed


def printed(run: Run, effect: str, *, whole: bool = False) -> str:
    streams = (run.fetch(effect, name).strip("\n") for name in ("stdout", "stderr"))
    text = "\n".join(filter(None, streams))
    return text if whole else limits.trim(text, limits.FEEDBACK_CHARS)
