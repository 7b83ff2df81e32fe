"""One agent call, from a fresh checkout to a frozen candidate."""

import hashlib
import json
import shlex
import threading
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from msgspec import structs, to_builtins

from handrail.agents.base import AgentRequest, AgentResult
from handrail.effects.activity import ActivityRecorder
from handrail.effects.changes import freeze
from handrail.effects.context import Done, RunContext, Workdir, redacted_record, redacted_texts
from handrail.effects.executor import Executor
from handrail.effects.kept_answers import KeptAnswer
from handrail.effects.surroundings import Surroundings, surroundings
from handrail.records import limits
from handrail.records.effects import Call
from handrail.records.failures import Failed, Failure, failure
from handrail.records.inputs import CallFinished
from handrail.system.disk import full_disk
from handrail.system.redaction import Redactor, rejoined
from handrail.system.text import storable

_FREEZES = 3  # tries, each in a checkout of its own: a killed git leaves its locks behind
_PAUSE_SECONDS = 0.2  # between them


def call(context: RunContext, executor: Executor, effect: Call, stop: threading.Event) -> Done:
    return _Calling(context, executor, effect, stop).outcome()


class _Calling:
    """The answer is kept as soon as it arrives. Whatever fails after that is done again alone."""

    def __init__(
        self, context: RunContext, executor: Executor, effect: Call, stop: threading.Event
    ) -> None:
        self._context, self._executor, self._effect, self._stop = context, executor, effect, stop
        servers = [server.command.env for server in effect.mcp.values() if server.command]
        self._redactor = context.redactor_with(
            {k: v for e in (effect.agent.env, *servers) for k, v in e.items()}
        )
        self._kept = KeptAnswer(context, effect)
        self._until_frozen = ExitStack()

    def outcome(self) -> Done:
        # A call that was lost has ended its attempt, so nothing is kept for a step's first.
        found = None if self._effect.attempt == 1 else self._kept.find()
        answer, set_aside = found or (None, False)
        if answer and not set_aside:
            return answer
        for tries_left in reversed(range(_FREEZES)):
            done = None
            try:
                with self._workdir() as workdir, self._until_frozen:
                    if answer:
                        done = self._freeze_again(answer, workdir)
                    else:
                        answer = self._ask(workdir)
                        done = self._freeze(answer, workdir)
            except (OSError, Failed):
                if not done:  # or else only the clearing up failed, which its next user does too
                    raise
            if not (tries_left and _is_blocked(done) and self._kept.find()):
                break
            self._stop.wait(_PAUSE_SECONDS)
        assert done
        return done

    def _workdir(self) -> AbstractContextManager[Workdir]:
        effect = self._effect
        mends = bool(effect.tree and effect.start_from)
        return self._context.workdir(
            effect.start_from if mends else effect.tree,
            effect.idempotency_key,
            self._stop,
            only=effect.permissions.read,
            supplies=not self._context.start.audit,  # an audit runs none of the project's code
            base=effect.tree if mends else None,
            staged=mends,
            numbered=effect.tree is not None or effect.agent.provider != "python",
        )

    def _ask(self, workdir: Workdir) -> Done:
        effect, start = self._effect, self._context.start
        activity = ActivityRecorder(self._context, effect.id, workdir, self._redactor)
        request = AgentRequest(
            effect.envelope,
            effect.agent,
            effect.permissions,
            effect.mcp,
            workdir.path,
            workdir.env,
            effect.timeout,
            workdir.launcher,
            import_paths=(start.workflow_dir, start.repo),
            readable=workdir.readable,
            on_tool_call=activity.on_tool_call,
            checkout_notes=workdir.facts.statement() if workdir.facts else "",
            holds_rejected=effect.start_from is not None,
            rejected_patch=self._rejected_patch(),
        )
        if workdir.path or effect.agent.provider != "python":
            self._kept.reserve()
        seen = surroundings(self._context, effect)
        with activity:  # which ends with a write to the store, and so may have to wait
            try:
                result = self._executor.call(effect, request)
            except Failed as failed:
                result = AgentResult(failure=failed.failure)
            if result.failure and result.failure.class_ == "tool" and workdir.path:
                result.failure = _disk_failure(workdir.path) or result.failure
            answer = _redacted(self._context, effect, result, self._redactor, seen)
            if not (result.failure or result.is_free):
                self._keep_unfrozen(answer, workdir.path)
        return answer

    def _keep_unfrozen(self, answer: Done, checkout: Path | None) -> None:
        """The mark comes first, so that after a kill a kept answer always leads to its files."""
        if checkout:
            from handrail.workspace.checkouts import salvage

            self._until_frozen.enter_context(salvage.marked(checkout, self._kept.mark))
        self._kept.keep(answer, checkout)

    def _rejected_patch(self) -> str | None:
        context, rejected = self._context, self._effect.rejected
        return context.store.evidence(context.run, rejected).get("patch") if rejected else None

    def _freeze_again(self, answer: Done, workdir: Workdir) -> Done:
        from handrail.workspace.checkouts import salvage

        assert workdir.path
        self._keep_unfrozen(answer, workdir.path)
        salvage.put_back(self._kept.files, workdir.path)
        return self._freeze(answer, workdir)

    def _freeze(self, answer: Done, workdir: Workdir) -> Done:
        """The answer with its change. If that is not kept, the files are set aside."""
        if not workdir.path:
            return answer
        from handrail.workspace.checkouts import salvage

        effect, outcome = self._effect, answer.outcome
        assert isinstance(outcome, CallFinished)
        kept = False
        try:
            change, patch = freeze(
                self._context, workdir, effect.tree, self._redactor, step=effect.step
            )
            evidence = answer.evidence | redacted_texts(self._redactor, patch=patch)
            done = Done(structs.replace(outcome, change=change), evidence)
            kept = not outcome.failure and self._kept.keep(done)
        except Failed as failed:
            cause = failed.failure if outcome.failure else self._explained(failed.failure)
            cause = redacted_record(self._redactor, cause)
            done = Done(structs.replace(outcome, failure=cause), answer.evidence)
            kept = not _is_blocked(done)  # a verdict on the work, such as its size
        finally:
            if not (kept or outcome.failure):
                with suppress(OSError):
                    salvage.set_aside(workdir.path, self._kept.files)
        return done

    def _explained(self, cause: Failure) -> Failure:
        if cause.class_ != "blocked":
            return cause
        kept = (
            "The agent's answer is kept, and `resume` goes on from it. To call the agent anew "
            f"instead, delete its files: {self._kept.files}"
        )
        return structs.replace(cause, detail="\n".join(filter(None, [cause.detail, kept])))


def _disk_failure(checkout: Path) -> Failure | None:
    """An agent that crashes on a full disk pauses the run, and spends no retry."""
    if not (error := full_disk(checkout)):
        return None
    hint = "free some space, then resume"
    return failure("environment_error", "io_failed", hint=hint, cause=str(error))


def _is_blocked(done: Done) -> bool:
    cause = done.outcome.failure if isinstance(done.outcome, CallFinished) else None
    return bool(cause and cause.class_ == "blocked")


def _redacted(
    context: RunContext, effect: Call, result: AgentResult, redactor: Redactor, seen: Surroundings
) -> Done:
    text, secret = (None, None) if result.text is None else context.answer(result.text, redactor)
    prompt = storable(result.prompt).encode()
    outcome = CallFinished(
        effect.id,
        text=text,
        failure=result.failure and redacted_record(redactor, result.failure),
        secret=secret,
        tools=tuple(redacted_record(redactor, each.use) for each in result.tool_calls),
        usage=result.usage,
        model=redactor.redact_data(result.model),
        version=redactor.redact_data(result.version),
        prompt_hash=hashlib.sha256(prompt).hexdigest() if prompt else None,
        exit_code=result.exit_code,
        surroundings=seen.after_the_call(),
    )
    evidence = redacted_texts(
        redactor,
        command=shlex.join(result.command),
        prompt=result.prompt,
        stdout=rejoined(result.stdout) if effect.agent.provider == "acp" else result.stdout,
        stderr=result.stderr,
        tools=_tool_log(result, redactor),
    )
    return Done(outcome, evidence)


def _tool_log(result: AgentResult, redactor: Redactor) -> str:
    size = limits.EVIDENCE_BYTES
    calls = [
        # Redacted before it is cut, since half a secret is no longer recognised.
        {
            **to_builtins(each.use),
            "input": redactor.redact_data(each.input),
            "output": each.output and limits.trim(redactor.redact(each.output), size),
        }
        for each in result.tool_calls
    ]
    return json.dumps(calls, default=str) if calls else ""
