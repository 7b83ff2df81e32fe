"""Rendering. Each value that a template prints is redacted, made printable and then escaped."""

import base64
import hashlib
import json
import time
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup

from handrail.records import limits
from handrail.records.failures import Failure
from handrail.records.words import a_few
from handrail.report import words
from handrail.report.model import attention, landing, next_steps, revisions
from handrail.report.model.causes import evidence, in_words, reason_in
from handrail.report.model.review import reviews_in
from handrail.report.model.run_list import STATUSES
from handrail.report.model.step import step_of
from handrail.report.model.view import RunView
from handrail.report.terminal import challenges as challenge_text
from handrail.report.terminal import proof as proof_text
from handrail.report.terminal.colour import uncoloured
from handrail.report.terminal.skipped import skipped_lines
from handrail.system.patches import files_of, with_pure_renames
from handrail.system.text import printable
from handrail.ui.change import ShownChange, kind_of, shown_change
from handrail.ui.rates import pass_rates

_SAVED_CHARS = 20_000  # of each text
_LIVE_CHARS = 200_000


def render(name: str, view: RunView | None, *, live: bool = True, **facts: Any) -> str:
    redactor = view.redactor if view else facts.pop("redactor")
    facts |= {"view": view, "live": live, "redactor": redactor}
    facts["size"] = _LIVE_CHARS if live else _SAVED_CHARS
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
    return limits.trim(uncoloured(text).strip("\n"), size or context["size"])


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


@jinja2.pass_context
def _as_change(context: Context, patch: str) -> ShownChange:
    files = files_of(context["redactor"].redact(patch))
    return shown_change(with_pure_renames(files), context["size"])


@jinja2.pass_context
def _in_words(context: Context, error: Failure) -> str:
    return in_words(error, context["redactor"])


def _anchor(*names: object) -> str:
    """An id for whatever these name, with none of their text in it."""
    return "s" + hashlib.sha256(ascii(tuple(map(str, names))).encode()).hexdigest()[:12]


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
    templates.globals.update(
        attention=attention,
        challenge_text=challenge_text,
        landing_words=landing,
        next_steps=next_steps,
        revision_model=revisions,
        proof_text=proof_text,
        words=words,
        a_few=a_few,
        pass_rates=pass_rates,
        reviews_in=reviews_in,
        skipped_lines=skipped_lines,
        step_of=step_of,
        url=_url,
        policy=content_policy(),
        STATUSES=STATUSES,
    )
    templates.globals["asset"] = lambda name: Markup(_asset(name))
    templates.tests["verb_in"] = lambda command, verbs: command.split()[1] in verbs
    templates.filters.update(
        clip=_clip,
        columns=_columns,
        evidence=evidence,
        in_words=_in_words,
        reason=reason_in,
        as_change=_as_change,
        kind_of=kind_of,
        number="{:,}".format,
        weight=lambda value: len(json.dumps(value)),
        anchor=_anchor,
        date=lambda at: time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(at)),
    )
    return templates
