"""Any program as an agent: the envelope goes to its stdin, and its stdout is the answer."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from handrail.agents import verdicts
from handrail.agents.base import AgentRequest, AgentResult
from handrail.records import limits
from handrail.records.failures import Failure
from handrail.records.specs import Command
from handrail.system.environment import child_environment
from handrail.system.sandbox import Sandbox
from handrail.system.tree import missing_program


def call(request: AgentRequest) -> AgentResult:
    assert request.agent.run, "the contract's loader requires `run`"
    return run_program(request, [*Command(request.agent.run).argv, *request.agent.args])


def run_program(request: AgentRequest, argv: list[str], needs: Iterable[Path] = ()) -> AgentResult:
    """`needs` are the files that the program must still be able to read in a sandbox."""
    agent, role = request.agent, request.permissions
    sandbox = None
    if role.sandbox:
        shown = (*needs, *request.readable, *map(Path, request.import_paths))
        sandbox = Sandbox(shown, (request.scratch,) if request.scratch else (), "web" in role.tools)
    finished = request.launcher.run(
        argv,
        cwd=request.checkout,
        env=child_environment({**request.env, **agent.env}, agent.pass_env),
        timeout=request.timeout,
        # Unlike msgspec, json can write the lone surrogate of an undecodable file name.
        stdin=json.dumps(msgspec.to_builtins(request.envelope)).encode() + b"\n",
        keep=limits.ANSWER_BYTES,
        sandbox=sandbox,
    )
    verdict: str | Failure = finished.stdout
    if failure := verdicts.cut_short(finished, request.timeout):
        verdict = failure
    elif program := finished.missing_program:
        verdict = missing_program(program, finished.stderr).failure
    elif finished.exit_code:
        verdict = verdicts.crashed(finished)
    elif finished.stdout_cut:
        verdict = verdicts.answer_too_large()
    result = AgentResult(model=agent.model, exit_code=finished.exit_code, command=argv)
    result.stdout, result.stderr = finished.stdout, finished.stderr
    return verdicts.conclude(result, verdict)
