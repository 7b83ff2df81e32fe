"""The effects of the `tests` gate."""

import re
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from handrail.effects.command import run_command
from handrail.effects.context import Done, RunContext, Workdir, redacted_record
from handrail.effects.executor import Executor
from handrail.proof.change.reading import declared, read_change
from handrail.proof.runners import RUNNERS, combined, junit, plain, startup
from handrail.proof.runners.base import Printed, Watch
from handrail.records import limits
from handrail.records.effects import RunCommand
from handrail.records.failures import Failed
from handrail.records.inputs import ChangeRead, CommandFinished, TestsRan
from handrail.records.proof import TestRun
from handrail.records.proof_effects import ProofEffect, ReadChange, RunTests
from handrail.system.environment import child_environment
from handrail.system.process import Finished, Launcher
from handrail.system.sandbox import Sandbox

_LOW_COVERAGE = re.compile(r"(?i)coverage.{0,80}(?:not reached|fail.under|threshold|not met)")
_WHY_CUT_SHORT = {"command_timeout": "it timed out", "output_limit": "it printed too much"}


def perform_proof(
    context: RunContext, executor: Executor, effect: ProofEffect, stop: threading.Event
) -> Done:
    if isinstance(effect, RunTests):
        return _run_tests(context, executor, effect, stop)
    assert isinstance(effect, ReadChange) and context.workflow.workspace
    installs = bool(context.workflow.workspace.setup)
    reading = read_change(context.workspace, effect, installs=installs)
    return Done(ChangeRead(effect.id, redacted_record(context.redactor, reading)), {})


def _run_tests(
    context: RunContext, executor: Executor, effect: RunTests, stop: threading.Event
) -> Done:
    watching = _Watching(executor, effect)
    try:
        outcome, evidence = run_command(context, watching, effect.command, stop)
    except Failed as failed:
        if failed.failure.code not in ("setup_failed", "missing_program"):
            raise
        # Whether the machine or this one tree is to blame shows only beside the other trees.
        problem = redacted_record(context.redactor, failed.failure)
        run = TestRun(cut_short=problem.message, machine_lacks=problem)
        return Done(TestsRan(effect.id, run), {"stderr": problem.detail or problem.message})
    assert isinstance(outcome, CommandFinished)
    run, cause = watching.seen, outcome.failure
    output = plain(f"{evidence.get('stdout', '')}\n{evidence.get('stderr', '')}")
    exit_code = run.exit_code if outcome.exit_code == 0 else outcome.exit_code  # `pytest | tee`
    facts: dict[str, Any] = {"exit_code": exit_code, "disturbed": bool(outcome.disturbed)}
    facts["low_coverage"] = bool(exit_code and _LOW_COVERAGE.search(output))
    if exit_code:
        facts["unwritten"] = startup.unwritten(run, output, " ".join(effect.command.command.argv))
    if cause and cause.class_ == "blocked":
        facts["machine_lacks"] = cause
    elif cause:
        facts["cut_short"] = _WHY_CUT_SHORT.get(cause.code, cause.message)
    elif (exit_code or run.unloaded) and not (run.passed or run.failed):
        ignored = startup.checkout_lacks(output, watching.left_out)
        assert effect.command.tree
        dependencies = partial(declared, context.workspace, effect.command.tree)
        facts["machine_lacks"] = ignored or startup.machine_lacks(output, dependencies)
        facts["project_lacks"] = startup.project_lacks(output)
    elif exit_code is not None and not 0 <= exit_code < 128:
        facts["cut_short"] = run.cut_short or (None if run.failed else "it was killed")
    redactor = context.redactor_with(effect.command.command.env)
    run = redacted_record(redactor, structs.replace(run, **facts))
    return Done(TestsRan(effect.id, run), evidence)


class _Watching(Executor):
    """Runs a command as any gate's is run, with every runner told to report each test."""

    def __init__(self, inner: Executor, effect: RunTests) -> None:
        self._inner, self._effect = inner, effect
        self.seen = TestRun()
        self.left_out: tuple[str, ...] = ()  # the user's ignored files that the checkout lacks

    def run(self, effect: RunCommand, workdir: Workdir, stdin: bytes, sandbox: Sandbox) -> Finished:
        assert workdir.path, "a tests gate has a workspace"
        self.left_out = workdir.facts.left_out if workdir.facts else ()
        # Below .git it is no part of the tree, and a sandboxed command may still write there.
        folder = Path(workdir.path, ".git/handrail-tests")
        folder.mkdir()
        command = effect.command
        env = child_environment(workdir.env | command.env, command.pass_env)
        watch = Watch(workdir.path, folder, env, self._effect.only)
        runners = [] if self._effect.report else list(RUNNERS.values())
        ours = {name: value for runner in runners for name, value in runner.prepare(watch).items()}
        reports = junit.Reports(workdir.path, self._effect.report)

        watched = structs.replace(effect, command=structs.replace(command, env=command.env | ours))
        launcher = _KeepingAll(**vars(workdir.launcher))
        finished = self._inner.run(watched, replace(workdir, launcher=launcher), stdin, sandbox)

        printed = Printed(plain(finished.stdout), plain(finished.stderr))
        found = [*(runner.read(watch, printed) for runner in runners), reports.read()]
        self.seen = combined(found, str(workdir.path))
        return replace(finished, stdout=limits.trim(finished.stdout, limits.EVIDENCE_BYTES))


class _KeepingAll(Launcher):
    """Go and Cargo give their results on stdout, so its middle may not be dropped unread."""

    def run(self, *args: Any, **options: Any) -> Finished:
        options["keep"] = limits.OUTPUT_BYTES
        return super().run(*args, **options)
