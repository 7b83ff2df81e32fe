"""One command: a step, a gate, a compensation or a `finally`."""

import re
import shlex
import threading
from dataclasses import replace
from pathlib import Path

from handrail.effects.changes import freeze
from handrail.effects.context import Done, RunContext, Workdir, redacted_record, redacted_texts
from handrail.effects.disturbance import disturbance
from handrail.effects.executor import Executor
from handrail.effects.missing_supplies import supplies_hint, with_where_to_look
from handrail.effects.once import at_most_once, undo
from handrail.records import limits
from handrail.records.effects import RunCommand
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import CommandFinished
from handrail.records.specs import Command
from handrail.system.process import Finished
from handrail.system.sandbox import Sandbox
from handrail.system.tree import missing_program

_SHELL_NOT_FOUND = re.compile(r"(?m)^[\w/]*sh: (?:(?:line )?\d+: )?(\S+): (?:command )?not found$")


def run_command(
    context: RunContext, executor: Executor, effect: RunCommand, stop: threading.Event
) -> Done:
    supplies = effect.purpose != "finally"  # a broken set-up must not silence its own alert
    with context.workdir(
        effect.tree,
        effect.idempotency_key,
        stop,
        supplies=supplies,
        base=effect.base,
        staged=effect.staged,
    ) as workdir:
        if effect.once and effect.purpose == "step":
            return at_most_once(
                context, effect, stop, lambda: _run(context, executor, effect, workdir)
            )
        if effect.once:
            return undo(
                context, effect, lambda key: _run(context, executor, effect, _keyed(workdir, key))
            )
        return _run(context, executor, effect, workdir)


def _keyed(workdir: Workdir, key: str) -> Workdir:
    return replace(workdir, env=workdir.env | {"HANDRAIL_IDEMPOTENCY_KEY": key})


def _run(context: RunContext, executor: Executor, effect: RunCommand, workdir: Workdir) -> Done:
    """Raises Failed only if the command never started."""
    redactor, stdin = context.redactor_with(effect.command.env), b""
    if effect.purpose == "finally":
        from handrail.report.model.result import result_json
        from handrail.report.model.view import RunView

        stdin = result_json(RunView.of(context.store, context.run)).encode() + b"\n"
    sandbox = Sandbox((*workdir.readable, Path(context.start.workflow_dir)))
    try:
        finished = executor.run(effect, workdir, stdin, sandbox)
    except Failed as failed:
        program = failed.failure.fields.get("program")
        if failed.failure.code != "missing_program" or not _is_candidates_own(program, workdir):
            raise Failed(with_where_to_look(failed.failure, effect.command, workdir)) from None
        finished = Finished(127, "", f"{program}: cannot be run", False, "exit")
    if effect.purpose == "gate" and (line := _swallowed_not_found(effect.command, finished)):
        finished = replace(finished, exit_code=127, stderr=f"{finished.stderr}\n{line}")
    cause = _cause(effect, finished, workdir)
    change, patch = None, ""
    if effect.purpose == "step":
        try:
            change, patch = freeze(context, workdir, effect.tree, redactor, step=effect.step)
        except Failed as failed:
            cause = failed.failure
    text, secret = (
        context.answer(finished.stdout, redactor) if effect.wants_answer else (None, None)
    )
    cause = cause and redacted_record(redactor, cause)
    run = effect.command.run
    unchanged = effect.purpose == "gate" and effect.tree == effect.base
    needs_hint = unchanged and finished.exit_code
    evidence = redacted_texts(
        redactor,
        command=run if isinstance(run, str) else shlex.join(run),
        stdout=finished.stdout,
        stderr=finished.stderr,
        patch=patch,
        lacks=supplies_hint(effect.command, workdir, finished) if needs_hint else "",
    )
    outcome = CommandFinished(
        effect.id,
        exit_code=finished.exit_code,
        text=text,
        failure=cause,
        secret=secret,
        change=change,
        matched=finished.matched,
        disturbed=disturbance(finished) if effect.purpose == "gate" else None,
    )
    return Done(outcome, evidence)


def _cause(effect: RunCommand, finished: Finished, workdir: Workdir) -> Failure | None:
    """Why its exit code is no verdict."""
    if finished.ended_by == "timeout":
        return failure("tool_error", "command_timeout", seconds=round(effect.timeout, 3))
    if finished.ended_by == "output_limit":
        return failure("tool_error", "output_limit", limit=limits.OUTPUT_BYTES)
    if effect.wants_answer and finished.stdout_cut and finished.exit_code == 0:
        return failure("validation_error", "answer_too_large", limit=limits.ANSWER_BYTES)
    if finished.exit_code == 127 and not effect.once:  # which may have done part of its work
        program = finished.missing_program
        if program and not _is_candidates_own(program, workdir):
            detail = limits.trim(finished.stderr, limits.FEEDBACK_CHARS)
            cause = missing_program(program, detail).failure
            return with_where_to_look(cause, effect.command, workdir)
    return None


def _swallowed_not_found(command: Command, finished: Finished) -> str | None:
    """`! rg TODO` and `pytest | tee log` exit with 0 where the program is missing."""
    script = " ".join(command.argv)
    if finished.exit_code == 127 or re.search(r"\|\||\bif\b", script):  # it may have a fallback
        return None
    words = set(re.split(r"[\s;&|()`]+", script))
    return next((m[0] for m in _SHELL_NOT_FOUND.finditer(finished.stderr) if m[1] in words), None)


def _is_candidates_own(program: object, workdir: Workdir) -> bool:
    """A script that the candidate lacks is its own fault, where a missing tool is the machine's."""
    if not workdir.path or not isinstance(program, str) or "/" not in program or program[0] == "/":
        return False
    return (workdir.path / program).parent.is_dir()
