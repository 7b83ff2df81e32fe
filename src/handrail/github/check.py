"""`prove --github`: the proof of a pull request, as a job's summary and annotations."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from handrail.api import branches
from handrail.github.labels import Label, accepting, with_labels
from handrail.records.failures import HandrailError
from handrail.records.proof import Proof
from handrail.report.markdown.escapes import code, fenced
from handrail.report.terminal.proof import meaning, proof_markdown
from handrail.system.redaction import Redactor
from handrail.system.text import encode, printable
from handrail.workspace.git.user_branches import UserBranches


class _End(Struct):
    ref: str = ""
    sha: str = ""


class _PullRequest(Struct):
    base: _End
    head: _End
    labels: list[Label]


class _Event(Struct):
    pull_request: _PullRequest


def judge(given: Mapping[str, Any]) -> int:
    try:
        proof, feedback, status = branches.judge(_options(given))
    except HandrailError as error:
        proof, feedback, status = None, Redactor.from_environment().redact(str(error)), 2
    if proof:
        headline = f"{proof.verdict.capitalize()}: {meaning(proof)}"
        _add_to_summary(proof_markdown(proof, feedback), _how_to_accept(proof))
    else:
        headline = "No verdict" if status == 2 else "Refused"
        _add_to_summary("## Proof", f"**{headline}**", fenced(feedback or ""))
    level = "error" if status else "notice"
    _annotate(level, "\n\n".join(filter(None, [headline, feedback])), title="Handrail")
    for doubt in proof.doubts if proof else ():
        _annotate(level, doubt.detail, title=doubt.kind, file=doubt.file, line=doubt.line)
    for mark in proof.marks if proof else ():
        _annotate("warning", mark.detail, title=mark.kind, file=mark.file, line=mark.line)
    return status


def _options(given: Mapping[str, Any]) -> dict[str, Any]:
    """It is judged on today's base, or it could choose its settings by where it branches off."""
    try:
        event = Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()
        pull = msgspec.json.decode(event, type=_Event).pull_request
    except (KeyError, OSError, msgspec.DecodeError):
        raise HandrailError("--github is for a job that runs on `pull_request`") from None
    users = UserBranches(given["repo"])
    try:
        base = users.commit(f"refs/remotes/origin/{pull.base.ref}")
        lacking = users.ahead(users.commit(pull.head.sha), of=users.commit("HEAD"))
    except HandrailError as error:
        raise HandrailError(f"{error}; give actions/checkout `fetch-depth: 0`") from None
    if lacking:
        raise HandrailError("what is checked out is not this pull request")
    return {
        **with_labels(given, pull.labels),
        "onto": base,
        "only_base_settings": True,
        "progress": False,  # the runner takes commands from the log, and names are the change's
    }


def _how_to_accept(proof: Proof) -> str:
    labels = ", ".join(map(code, accepting(doubt.kind for doubt in proof.doubts)))
    return f"To accept, label the pull request {labels}." if proof.verdict == "doubtful" else ""


def _add_to_summary(*paragraphs: str) -> None:
    with open(os.environ.get("GITHUB_STEP_SUMMARY") or os.devnull, "ab") as summary:
        summary.write(encode("\n\n".join(filter(None, paragraphs)) + "\n"))


def _annotate(level: str, message: str, **properties: object) -> None:
    def escaped(text: object, more: str = "") -> str:
        return printable(str(text)).translate({ord(c): f"%{ord(c):02X}" for c in f"%\n{more}"})

    given = ",".join(f"{key}={escaped(value, ':,')}" for key, value in properties.items() if value)
    print(f"::{level} {given}::{escaped(message)}")
