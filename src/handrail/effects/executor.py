"""The two acts that reach outside Handrail. A scenario puts its script in their place."""

from dataclasses import replace

from handrail.agents.base import AgentRequest, AgentResult
from handrail.agents.dispatch import call_agent
from handrail.effects.context import Workdir
from handrail.records import limits
from handrail.records.effects import Call, RunCommand
from handrail.records.failures import Failed
from handrail.system.environment import child_environment
from handrail.system.pipelines import FILTERS, with_failures_kept
from handrail.system.process import Finished
from handrail.system.sandbox import Sandbox


class Executor:
    """`call` and `run` may raise Failed, Stopped or OSError."""

    def call(self, effect: Call, request: AgentRequest) -> AgentResult:
        return call_agent(request)

    def scripts(self, gate: RunCommand) -> bool:
        """Whether this gate's results are made up, whatever the files."""
        return False

    def run(self, effect: RunCommand, workdir: Workdir, stdin: bytes, sandbox: Sandbox) -> Finished:
        command = effect.command
        by_exit_code = effect.purpose == "gate" and not effect.scored
        if workdir.checkout and workdir.checkout.broken_setup:
            raise Failed(workdir.checkout.broken_setup)
        with workdir.locks.admission(
            exclusive=effect.exclusive, alone=effect.alone, patience=effect.timeout
        ) as locks:
            launcher = replace(workdir.launcher, hold=(*workdir.launcher.hold, *locks))
            return launcher.run(
                with_failures_kept(command.argv, after=FILTERS if by_exit_code else ("tee",)),
                cwd=workdir.path,
                env=child_environment(workdir.env | command.env, command.pass_env),
                timeout=effect.timeout,
                stdin=stdin,
                keep=limits.ANSWER_BYTES if effect.wants_answer else limits.EVIDENCE_BYTES,
                matches=effect.matches,
                sandbox=sandbox if command.sandbox else None,
            ).unless_machines_fault()
