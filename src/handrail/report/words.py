"""Amounts and next steps, as every report words them."""

import shlex
import time

from handrail.records.events import QuestionAsked
from handrail.report.result import usage_of
from handrail.report.step import AgentReport, step_of
from handrail.report.view import RunView
from handrail.system.text import one_line


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, whole = divmod(round(seconds), 60)
    return f"{minutes}m{whole:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cost(tokens: int | None, usd: float | None) -> list[str]:
    """Nothing is said of an amount that is unknown."""
    return ([counted(tokens, "token")] if tokens else []) + ([f"${usd:.4f}"] if usd else [])


def now(view: RunView) -> float:
    """A run's clock goes on while it runs, though a long call logs nothing."""
    return max(view.updated, time.time()) if view.status == "running" else view.updated


def spent(view: RunView) -> str:
    usage, took = usage_of(view), duration(now(view) - view.started)
    reused = [f"{usage.reused:,} reused"] if usage.reused else []
    return ", ".join([took, counted(usage.calls, "call"), *reused, *cost(usage.tokens, usage.usd)])


def identity(agent: AgentReport) -> str:
    """Who answered, exactly: enough to tell two attempts apart."""
    named = {
        "role": agent.role != agent.name and agent.role,
        "agent": agent.name != agent.provider and agent.name,
        "provider": f"{agent.provider} {agent.version or ''}".rstrip(),
        "model": agent.model,
        "prompt": agent.prompt_hash and f"sha256:{agent.prompt_hash[:12]}",
        "reused from run": agent.reused_from,
    }
    known = [f"{label} {value}" for label, value in named.items() if value]
    return ", ".join([*known, *cost(agent.usage.tokens, agent.usage.usd)])


def expected(asked: QuestionAsked) -> str:
    """What a reply may be, where the question leaves that unsaid."""
    if asked.options:
        return f"Options: {', '.join(asked.options)}"
    fields = asked.schema.get("properties", ())
    return f"Reply in JSON, with: {', '.join(fields)}" if len(fields) > 1 else ""


def has_changes(view: RunView) -> bool:
    return view.start.snapshot is not None and view.tree not in (None, view.start.snapshot.tree)


def next_commands(view: RunView) -> list[str]:
    run, status = view.id, view.status
    # The first to fail, and the one that ended the run: a lane's failure may have been tolerated.
    causes = [id for id, dead in view.dead_letters.items() if dead.failure == view.announced.error]
    steps = dict.fromkeys(map(step_of, [*view.dead_letters][:1] + causes[-1:]))
    looks = [f"handrail show {run} {shlex.quote(step)}" for step in steps]
    if status == "succeeded":
        takes = [f"handrail diff {run}", f"handrail apply {run}"] if has_changes(view) else []
        return takes + ([*looks, f"handrail retry {run}"] if looks else [])
    if status in ("failed", "cancelled"):
        partial = [f"handrail apply {run} --partial"] if has_changes(view) else []
        return [*looks, f"handrail retry {run}", *partial]
    if view.questions and status in ("needs_input", "running"):  # other lanes may go on
        several = len(view.questions) > 1
        step = next(iter(view.questions.values()))[0]
        return [f"handrail answer {run} VALUE" + (f" --step {shlex.quote(step)}" * several)]
    if status == "running":
        return [f"handrail events {run} --follow"]
    error = view.announced.error
    if error and error.kind == "budget_error" and error.hint:
        return [error.hint.partition(": ")[2]]
    return [f"handrail resume {run}" + (" --wait" if error and error.retry_at else "")]


def table(rows: list[list[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
