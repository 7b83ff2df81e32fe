"""Rendering. Each value that a template prints is redacted, made printable and then escaped."""

import base64
import hashlib
import json
import time
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup

from handrail.records import limits
from handrail.report import words
from handrail.report.attempts import Attempt
from handrail.report.result import usage_of
from handrail.report.step import step_report
from handrail.report.view import RunView, StepView
from handrail.system.text import printable
from handrail.ui.drawing import Drawing
from handrail.ui.watch import Watch, pass_rates, tally

_STATIC_ROWS = 1_000
_STATIC_FEW = 50
_STATIC_BYTES = 4 * limits.MIB  # of the steps' details
_STATIC_ATTEMPTS = 5
_STATIC_CHARS = 20_000  # of each text
_LIVE_CHARS = 200_000


def static_page(view: RunView) -> str:
    """The whole run on one page that needs nothing else: top steps, then lanes, failures first."""
    watch = Watch(view)
    top, in_lanes = watch.steps()
    listed, room = in_lanes[:_STATIC_ROWS], _STATIC_BYTES
    sections: dict[str, Markup] = {}
    ran = [step for step in (*top, *listed) if step.attempts or step.error]
    for step in sorted(ran, key=lambda step: ("[" in step.id, watch.urgency(step))):
        # Of many lanes, one that passed at once is given by its output alone.
        crowded = "[" in step.id and len(in_lanes) > _STATIC_FEW
        plain = crowded and (step.status, step.attempts) == ("succeeded", 1)
        tried = [] if plain else watch.attempts.get(step.id, [])[-_STATIC_ATTEMPTS:]
        if tried or step.error or step.output:
            section = render("step", view, live=False, **step_facts(view, step, tried))
            if (room := room - len(section.encode())) < 0:
                break
            sections[step.id] = Markup(section)
    facts = run_facts(watch, top, listed) | {"total": len(in_lanes), "full": room < 0}
    return render("run", view, live=False, sections=sections, **facts)


def run_facts(watch: Watch, top: list[StepView], lanes: list[StepView]) -> dict[str, Any]:
    view = watch.view
    return {
        "top": top,
        "lanes": lanes,
        "attempts": watch.attempts,
        "usage": usage_of(view),
        "drawing": Drawing(view, watch.graph),
        "counts": tally(view.start.contract.name, watch.attempts.values()),
        "now": words.now(view),
    }


def step_facts(view: RunView, step: StepView, tried: list[Attempt]) -> dict[str, Any]:
    return {"step": step_report(view, step, tried), "tries": step.attempts}


def render(name: str, view: RunView | None, *, live: bool = True, **facts: Any) -> str:
    redactor = view.redactor if view else facts.pop("redactor")
    facts |= {"view": view, "live": live, "redactor": redactor}
    facts["size"] = _LIVE_CHARS if live else _STATIC_CHARS
    frame = "frame.html" if live or name == "run" else "bare.html"
    return _templates().get_template(f"{name}.html").render(facts, frame=frame)


@cache
def _asset(name: str) -> str:
    return (files("handrail.ui") / "templates" / name).read_text("utf-8")


def content_policy() -> str:
    """Nothing loads or runs but our own style and script, known by their hashes."""
    style, script = (
        base64.b64encode(hashlib.sha256(_asset(name).encode()).digest()).decode()
        for name in ("style.css", "live.js")
    )
    return (
        f"default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; "
        "connect-src 'self'; form-action 'self'; img-src data:; base-uri 'none'"
    )


@jinja2.pass_context
def _shown(context: Context, value: Any) -> Any:
    if isinstance(value, Markup | int | float):
        return value
    return "" if value is None else printable(context["redactor"].redact(str(value)))


@jinja2.pass_context
def _clip(context: Context, value: Any, size: int | None = None) -> str:
    """Redacted before it is cut, since half a secret is no longer recognised."""
    value = context["redactor"].redact_data(value)
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    return limits.trim(text.strip("\n"), size or context["size"])


@jinja2.pass_context
def _url(context: Context, page: str, /, **query: Any) -> str:
    """Relative, so that it stays below the token."""
    given = context["redactor"].redact_data({k: v for k, v in query.items() if v})
    return f"{page}?{urlencode(given, errors='replace')}"


def _columns(value: Any) -> list[str]:
    """Of a list that reads well as a table."""
    if not all(isinstance(row, dict) for row in value):
        return []
    names = list(dict.fromkeys(name for row in value for name in row))
    return names if len(names) <= 10 else []


def _diff_lines(patch: str) -> Iterator[tuple[str, str]]:
    """Each with its style. Only in a hunk does `+` or `-` mark a change."""
    marks: dict[str, str] = {}
    for line in patch.split("\n"):
        if line.startswith(("diff --git", "@@")):
            marks = {"+": "add", "-": "cut", " ": "", "@": "dim"} if line[0] == "@" else {}
        yield "file" if line.startswith("diff --git") else marks.get(line[:1], "dim"), line


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(words=words, url=_url, pass_rates=pass_rates, policy=content_policy())
    templates.globals["asset"] = lambda name: Markup(_asset(name))
    templates.filters.update(
        clip=_clip,
        columns=_columns,
        diff_lines=_diff_lines,
        number="{:,}".format,
        weight=lambda value: len(json.dumps(value)),
        anchor=lambda id: "s" + hashlib.sha256(id.encode()).hexdigest()[:12],
        date=lambda at: time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(at)),
    )
    return templates
