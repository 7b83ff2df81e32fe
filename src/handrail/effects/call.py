"""One agent call, from a fresh checkout to a frozen candidate."""

import hashlib
import json
import shlex
import threading

from msgspec import to_builtins

from handrail.agents.base import AgentRequest, AgentResult
from handrail.effects.changes import freeze
from handrail.effects.context import Done, RunContext, redacted_record, redacted_texts
from handrail.effects.executor import Executor
from handrail.records import limits
from handrail.records.effects import Call
from handrail.records.failures import Failed
from handrail.records.inputs import CallFinished
from handrail.system.redaction import Redactor, rejoined


def call(context: RunContext, executor: Executor, effect: Call, stop: threading.Event) -> Done:
    role, start = effect.permissions, context.start
    servers = [server.command.env for server in effect.mcp.values() if server.command]
    redactor = context.redactor_with(
        {k: v for e in (effect.agent.env, *servers) for k, v in e.items()}
    )
    supplies = not start.audit  # an audit runs none of the project's code
    with context.workdir(
        effect.tree, effect.idempotency_key, stop, only=role.read, supplies=supplies
    ) as workdir:
        request = AgentRequest(
            effect.envelope,
            effect.agent,
            role,
            effect.mcp,
            workdir.path,
            workdir.env,
            effect.timeout,
            workdir.launcher,
            import_paths=(start.workflow_dir, start.repo),
            readable=workdir.readable,
        )
        change, patch = None, ""
        try:
            result = executor.call(effect, request)
        except Failed as failed:
            result = AgentResult(failure=failed.failure)
        try:
            change, patch = freeze(context, workdir, effect.tree, redactor)
        except Failed as failed:
            result.failure = failed.failure
    text, secret = (None, None) if result.text is None else context.answer(result.text, redactor)
    outcome = CallFinished(
        effect.id,
        text,
        result.failure and redacted_record(redactor, result.failure),
        secret,
        change,
        tuple(redacted_record(redactor, each.use) for each in result.tool_calls),
        result.usage,
        redactor.redact_data(result.model),
        redactor.redact_data(result.version),
        hashlib.sha256(result.prompt.encode(errors="replace")).hexdigest()
        if result.prompt
        else None,
        result.exit_code,
    )
    evidence = redacted_texts(
        redactor,
        command=shlex.join(result.command),
        prompt=result.prompt,
        stdout=rejoined(result.stdout) if effect.agent.provider == "acp" else result.stdout,
        stderr=result.stderr,
        tools=_tool_log(result, redactor),
        patch=patch,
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
