"""Findings as an inputs file for the built-in contract `backlog`."""

import json
import posixpath
import re

from handrail.audit.findings import Finding
from handrail.audit.summary import Audit
from handrail.system.text import safe_json

_NAME_CHARS = 40


def tickets(audit: Audit) -> str:
    made = [
        {"id": _id(finding, result.scope), "task": _task(finding, result.scope)}
        | ({"kind": finding.work} if finding.work else {})
        for result in audit.results
        for finding in result.all_findings()
    ]
    return safe_json(json.dumps({"tickets": made}, indent=2, ensure_ascii=False)) + "\n"


def _id(finding: Finding, scope: str) -> str:
    """It can name a branch, and is the same for the same finding in the next audit."""
    about = f"{finding.kind or 'finding'} {posixpath.basename(finding.path or scope)}"
    name = re.sub(r"[^a-z0-9]+", "-", about.lower())[:_NAME_CHARS]
    hashed, _, count = finding.fingerprint.partition(":")
    return f"{name.strip('-')}-{hashed[1:11]}{'' if count == '1' else f'-{count}'}".lstrip("-")


def _task(finding: Finding, scope: str) -> str:
    doubt = " That place could not be found." if finding.verified is False else ""
    where = f"An audit found this at {finding.place or scope}.{doubt}"
    quote = finding.quote and finding.verified and f"The line reads: {finding.quote}"
    return "\n\n".join(filter(None, [finding.text.strip(), where, quote or None]))
