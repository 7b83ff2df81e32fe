"""One run of a `tests` gate's command, with each test's result."""

import os
import re
import threading
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

from msgspec import structs

from handrail.contract.building.git_view import wants_staged
from handrail.effects.build_caches import BuildCaches
from handrail.effects.command import run_command
from handrail.effects.context import RunContext, Workdir, redacted_record, redacted_texts
from handrail.effects.executor import Executor
from handrail.proof.change.reading import declared
from handrail.proof.lab import PROBES, Experiment, Seen
from handrail.proof.runners import startup
from handrail.proof.runners.printed import plain
from handrail.proof.runners.watcher import Watcher, watching
from handrail.records.checkouts import Dependencies
from handrail.records.effects import RunCommand
from handrail.records.failures import Failed, failure
from handrail.records.inputs import CommandFinished
from handrail.records.proof import TestRun
from handrail.records.proof_effects import ProofEffect
from handrail.system.environment import child_environment
from handrail.system.process import Finished
from handrail.system.redaction import Redactor
from handrail.system.sandbox import Sandbox
from handrail.system.text import readable, storable

_LOW_COVERAGE = re.compile(r"(?i)coverage.{0,80}(?:not reached|fail.under|threshold|not met)")
_WHY_CUT_SHORT = {"command_timeout": "it timed out", "output_limit": "it printed too much"}


class SuiteBench:
    def __init__(
        self, context: RunContext, executor: Executor, effect: ProofEffect, stop: threading.Event
    ) -> None:
        self._context, self._executor, self._effect, self._stop = context, executor, effect, stop
        self._redactor = context.redactor_with(effect.suite.command.env)
        self._deadline = time.monotonic() + (effect.timeout.total or inf)
        self.is_real = not executor.scripts(self._command(effect.base, effect.timeout.each))
        self.installs = bool(context.workflow.workspace and context.workflow.workspace.setup)
        self._caches = BuildCaches(context.settings.scratch(context.run) / os.urandom(8).hex())
        self._latest: _Watching | None = None

    @property
    def tests_done(self) -> int:
        """In the run that is under way. Any thread may ask."""
        watcher = self._latest and self._latest.watcher
        return watcher.done if watcher else 0

    def close(self) -> None:
        self._caches.clear()

    def run(self, experiment: Experiment) -> Seen:
        effect, tree, began = self._effect, experiment.tree, time.monotonic()
        if began >= self._deadline:
            raise Failed(failure("tool_error", "step_timeout", step=effect.step))
        timeout = min(effect.timeout.each, experiment.patience, self._deadline - began)
        command = self._command(tree, timeout, alone=experiment.alone)
        if check := experiment.check:
            own = structs.replace(command.command, run=check)
            command = structs.replace(command, command=own, staged=wants_staged(check))
        report = () if check else effect.demands.report
        watched = _Watching(self._executor, report, experiment, self._caches)
        self._latest = watched
        try:
            outcome, evidence = run_command(self._context, watched, command, self._stop)
        except Failed as failed:
            if (problem := failed.failure).code not in ("setup_failed", "missing_program"):
                raise
            # Whether the machine or this one tree is to blame shows only beside the other trees.
            run = TestRun(cut_short=problem.message, missing_on_machine=problem)
            evidence = redacted_texts(self._redactor, stderr=problem.detail or problem.message)
        else:
            assert isinstance(outcome, CommandFinished)
            output = plain(f"{evidence.get('stdout', '')}\n{evidence.get('stderr', '')}")
            run = self._read(tree, watched, outcome, output)
            run = run if check else self._by_the_gates_terms(run, output)
        probes = redacted_record(self._redactor, watched.probes)
        installed = redacted_record(self._redactor, watched.dependencies)
        seconds = time.monotonic() - began
        return Seen(_redacted(self._redactor, run), evidence, seconds, probes, installed)

    def _command(self, tree: str, timeout: float, *, alone: bool = False) -> RunCommand:
        effect, suite = self._effect, self._effect.suite
        return RunCommand(
            id=effect.id,
            step=effect.step,
            attempt=effect.attempt,
            purpose="gate",
            name=effect.name,
            command=suite.command,
            tree=tree,
            timeout=timeout,
            idempotency_key=effect.idempotency_key,
            base=effect.base,
            staged=suite.staged,
            exclusive=suite.exclusive,
            alone=alone,
        )

    def _read(
        self, tree: str, watched: "_Watching", outcome: CommandFinished, output: str
    ) -> TestRun:
        """The runners' results, with what the command's own end adds to them."""
        run, cause = watched.seen, outcome.failure
        exit_code = run.exit_code if outcome.exit_code == 0 else outcome.exit_code  # `pytest | tee`
        facts: dict[str, Any] = {"exit_code": exit_code, "disturbed": bool(outcome.disturbed)}
        facts["low_coverage"] = bool(exit_code and _LOW_COVERAGE.search(output))
        if exit_code:
            facts["unwritten"] = startup.unwritten(run, output, self._effect.suite.command.line)
        if cause and cause.class_ == "blocked":
            facts["missing_on_machine"] = cause
        elif cause:
            facts["cut_short"] = _WHY_CUT_SHORT.get(cause.code, cause.message)
        elif (exit_code or run.unloaded) and not (run.passed or run.failed):
            ignored = startup.missing_in_checkout(output, watched.left_out)
            dependencies = partial(declared, self._context.workspace, tree)
            facts["missing_on_machine"] = ignored or startup.missing_on_machine(
                output, dependencies
            )
            facts["missing_in_project"] = startup.missing_in_project(output)
        elif exit_code is not None and not 0 <= exit_code < 128:
            facts["cut_short"] = run.cut_short or (None if run.failed else "it was killed")
        return structs.replace(run, **facts)

    def _by_the_gates_terms(self, run: TestRun, output: str) -> TestRun:
        suite = self._effect.suite
        if run.exit_code not in suite.exit:
            wanted = " or ".join(map(str, suite.exit))
            return structs.replace(run, unmet=f"it exited with {run.exit_code}, not {wanted}")
        if suite.matches and not re.search(suite.matches, output.strip("\n"), re.MULTILINE):
            return structs.replace(run, unmet=f"its output must match {suite.matches}")
        return structs.replace(run, exit_code=0)


def _redacted(redactor: Redactor, run: TestRun) -> TestRun:
    """Names stay unique, also where two differ only in a secret."""
    masked, taken = {}, Counter[str]()
    for name in sorted(run.names):
        taken[shown := redactor.redact(storable(name))] += 1
        masked[name] = shown if taken[shown] == 1 else f"{shown} #{taken[shown]}"
    named = structs.replace(
        redacted_record(redactor, structs.replace(run, passed=(), skipped=())),
        passed=tuple(map(masked.__getitem__, run.passed)),
        skipped=tuple(map(masked.__getitem__, run.skipped)),
    )
    return structs.replace(
        named,
        failed={masked[name]: said for name, said in named.failed.items()},
        unloaded={masked[name]: said for name, said in named.unloaded.items()},
    )


class _Watching(Executor):
    """Runs a command as any gate's is run, with every runner told to report each test."""

    def __init__(
        self, inner: Executor, report: tuple[str, ...], experiment: Experiment, caches: BuildCaches
    ) -> None:
        self._inner, self._report, self._experiment = inner, report, experiment
        self._caches = caches
        self.watcher: Watcher | None = None
        self.seen = TestRun()
        self.probes: dict[str, str] = {}
        self.dependencies = Dependencies()
        self.left_out: tuple[str, ...] = ()  # the user's ignored files that the checkout lacks

    def run(self, effect: RunCommand, workdir: Workdir, stdin: bytes, sandbox: Sandbox) -> Finished:
        assert workdir.path, "a tests gate has a workspace"
        self.left_out = workdir.facts.left_out if workdir.facts else ()
        self.dependencies = workdir.checkout.dependencies if workdir.checkout else Dependencies()
        # Below .git it is no part of the tree, and a sandboxed command may still write there.
        (probes := Path(workdir.path, ".git/handrail-probes")).mkdir()
        for name, content in self._experiment.edits.items():
            _write_over(workdir.path, name, content.replace(PROBES, bytes(probes)))
        command = effect.command
        env = child_environment(workdir.env | command.env, command.pass_env)
        only = self._experiment.only
        with watching(workdir.path, env, command.line, only=only, report=self._report) as watcher:
            watched = structs.replace(command, env=command.env | watcher.variables)
            heard = replace(workdir, launcher=replace(workdir.launcher, tee=watcher.hear))
            effect = structs.replace(effect, command=watched)
            self.watcher = watcher
            with self._caches.lent_to(workdir.path):
                finished = self._inner.run(effect, heard, stdin, sandbox)
                self.seen = watcher.result(finished.stdout, finished.stderr)
        self.probes = {path.name: readable(path.read_bytes()) for path in probes.glob("*")}
        return finished


def _write_over(checkout: Path, name: str, content: bytes) -> None:
    """Never through a link, which may lead to the user's own files."""
    path = checkout / name
    if path.resolve() == checkout.resolve() / name:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
