"""Amounts, times and lists, as every report words them."""

import time
from typing import Any

from handrail.records.events import QuestionAsked
from handrail.report.model.result import usage_of
from handrail.report.model.step import AgentReport
from handrail.report.model.view import RunView
from handrail.system.text import one_line


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, whole = divmod(round(seconds), 60)
    return f"{minutes}m{whole:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def moment(at: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(at))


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
    types = {name: _type_of(field) for name, field in asked.schema.get("properties", {}).items()}
    if len(types) > 1:
        return "Reply in JSON, with: " + ", ".join(f"{name} ({types[name]})" for name in types)
    return "".join(
        f"Reply with: {name} ({types[name]})" for name in types if types[name] != "string"
    )


def _type_of(schema: Any) -> str:
    if not isinstance(schema, dict):  # `true` is a schema too
        return "anything"
    if "enum" in schema:
        return " or ".join(map(str, schema["enum"]))
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    kind = schema.get("type", "object" if "$ref" in schema else "anything")
    if kind == "array":
        return f"list of {_type_of(schema.get('items'))}"
    return kind if isinstance(kind, str) else " or ".join(kind)


def table(rows: list[list[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
