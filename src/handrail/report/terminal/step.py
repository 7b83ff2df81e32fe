"""A step on the terminal. Every line that another program wrote starts with a bar."""

import json
from collections.abc import Generator, Iterator
from textwrap import indent
from typing import Any

from handrail.records import limits
from handrail.records.failures import Failure
from handrail.records.words import and_more
from handrail.report.model.causes import evidence
from handrail.report.model.step import AttemptReport, StepReport
from handrail.report.terminal.colour import uncoloured
from handrail.report.terminal.proof import proof_lines
from handrail.report.words import counted, duration, identity, table
from handrail.system.patches import files_of, fitting, with_pure_renames
from handrail.system.redaction import Redactor
from handrail.system.text import one_line, printable

_TEXT_CHARS = 6_000
_TOOL_CHARS = 600
_DIFF_CHARS = 20_000
_MOST_LANES = 20


class StepText:
    def __init__(self, report: StepReport, redactor: Redactor) -> None:
        self._report, self._redactor, self._cut = report, redactor, False
        self._envelope: dict[str, Any] = {}  # the last one shown

    def __str__(self) -> str:
        return printable(self._redactor.redact("\n".join(self._lines())))

    def _lines(self) -> Iterator[str]:
        step = self._report
        count = counted(len(step.attempts), "attempt")
        yield f"Step {step.step} of run {step.run}: {step.status} ({count})"
        if len(step.attempts) > 1:
            rows = [[str(a.attempt), a.status, _why(a.error)] for a in step.attempts]
            yield "\n" + indent(table([["ATTEMPT", "STATUS", ""], *rows]), "  ")
        if step.lanes:
            lanes = sorted(
                step.lanes, key=lambda lane: (not lane.error, lane.status == "succeeded")
            )
            rows = [[lane.key, lane.status, _why(lane.error)] for lane in lanes[:_MOST_LANES]]
            yield "\n" + indent(table([["LANE", "STATUS", ""], *rows]), "  ")
            yield from and_more(len(lanes) - len(rows), "lane", "  {}")
        for each in step.attempts:
            took = f" after {duration(each.ended - each.started)}" if each.ended else ""
            yield f"\nAttempt {each.attempt}: {each.status}{took}"
            yield from self._attempt(each)
        yield ""
        yield from self._quoted("Output", step.output, 0)
        if step.error and step.error not in [each.error for each in step.attempts]:
            yield from self._failure("Cause", step.error, 0)
        yield from self._failure("Compensation", step.compensation_error, 0)
        if self._cut:
            yield "Long texts were cut; --json has them whole."

    def _attempt(self, each: AttemptReport) -> Iterator[str]:
        if each.agent:
            yield one_line(f"  By: {identity(each.agent)}")
        if each.envelope:
            yield from self._received(each.envelope)
        else:
            yield from self._quoted("Ran", each.command)
        for call in each.tool_calls:
            denied = ", denied" if call.get("denied") else ""
            yield one_line(f"  Tool call: {call['name']} ({call['kind']}{denied})")
            yield from self._quoted("input", call["input"], 4, _TOOL_CHARS, inline=True)
            yield from self._quoted("output", call["output"], 4, _TOOL_CHARS, inline=True)
        yield from self._quoted("Answered", each.answer)
        if each.answer is None:  # otherwise it is the answer again, or an agent's event stream
            yield from self._quoted("Stdout", each.stdout)
        yield from self._quoted("Stderr", each.stderr)
        if each.exit_code:
            yield f"  Exit code: {each.exit_code}"
        if each.repairs:
            yield f"  Repairs: {', '.join(each.repairs)}"
        for asked in each.questions:
            yield from self._quoted("Asked", asked.question)
            yield from self._quoted(f"Reply from {asked.who}", asked.reply)
        yield from (one_line(f"  Warning: {warning}") for warning in each.warnings)
        yield from self._diff(each)
        shown = yield from self._evals(each)
        yield from (f"  {line}" for line in (proof_lines(each.proof) if each.proof else ()))
        yield from self._failure("Cause", each.error, 2, detail=not shown)

    def _received(self, envelope: dict[str, Any]) -> Iterator[str]:
        before, self._envelope = self._envelope, envelope
        yield "  Received the same, but for:" if before else "  Received:"
        for name, value in envelope.items():
            if name == "feedback":
                for told in value:
                    text = "\n".join(filter(None, told.values()))
                    yield from self._quoted(name, text, 4, inline=True)
            elif value != before.get(name) and (before or value not in ([], {})):
                yield from self._quoted(name, value, 4, inline=True)

    def _diff(self, each: AttemptReport) -> Iterator[str]:
        files = with_pure_renames(files_of(self._redactor.redact(each.patch or "")))
        shown = fitting(files, _DIFF_CHARS)
        if files:
            yield f"  Diff, {each.status}:"
        for position in sorted(shown):
            file = files[position]
            yield from (
                f"    | {line}" for line in f"{file.header}\n{file.hunks}".strip("\n").split("\n")
            )
        for position, file in enumerate(files):
            if position not in shown:
                self._cut = True
                yield one_line(f"    Left out: {file.path} (+{file.added:,} -{file.removed:,})")

    def _evals(self, each: AttemptReport) -> Generator[str, None, bool]:
        """Gives whether the failing gate's output was shown."""
        if each.evals:
            yield "  Evals:"
        output = ""
        for result in each.evals:
            words = [result.type, result.name, result.score is not None and f"score {result.score}"]
            verdict = "pass" if result.passed else "FAIL"
            yield one_line(f"    {verdict}  {': '.join(word for word in words if word)}")
            output = f"$ {result.command}\n" if result.command else ""
            output += "\n".join(text.strip("\n") for text in (result.stdout, result.stderr) if text)
            yield from self._quoted("", output, 8, _TOOL_CHARS if result.passed else _TEXT_CHARS)
        for criterion in each.unchecked:
            yield one_line(f"    unchecked: {criterion}")
        return bool(output) and not each.evals[-1].passed

    def _failure(
        self, label: str, error: Failure | None, depth: int, *, detail: bool = True
    ) -> Iterator[str]:
        if error:
            yield one_line(f"{' ' * depth}{label}: {error.message}")
            yield from self._quoted("Hint", error.hint, depth + 2, inline=True)
            yield from self._quoted("", evidence(error) if detail else None, depth)

    def _quoted(
        self, label: str, value: Any, depth: int = 2, size: int = _TEXT_CHARS, inline: bool = False
    ) -> Iterator[str]:
        if value in (None, ""):
            return
        value, margin = self._redactor.redact_data(value), " " * depth
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        text = uncoloured(text)
        self._cut |= len(text) > size
        text = limits.trim(text.strip("\n"), size)
        if inline and "\n" not in text:
            yield f"{margin}{label}: {text}"
            return
        if label:
            yield one_line(f"{margin}{label}:")
        yield from (f"{margin}  | {line}".rstrip(" ") for line in text.split("\n"))


def _why(error: Failure | None) -> str:
    return error.message if error else ""
