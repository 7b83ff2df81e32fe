"""quality_report.md, in which nothing that an agent wrote can be markup."""

import re

from handrail.audit.findings import Finding
from handrail.audit.results import Audit, ScopeResult
from handrail.records import limits
from handrail.records.events import ENDED
from handrail.report.words import counted
from handrail.system.text import printable

_DETAIL_CHARS = 600
_PLAIN_CODE = r"(?<!`)`[^`<|\\]+`(?!`)"
_MARKUP = (
    r"[\\`*\[\]#|~$<>&]|(?<![^\W_])_|_(?![^\W_])"  # an underscore within a word is only text
    r"|^[-+=]|:(?=//)|(?<=www)\."
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def markdown(audit: Audit) -> str:
    answered = [result for result in audit.results if result.answered]
    clean = [result for result in answered if result.status == "success" and not result.findings]
    partial = sum(result.status == "partial" for result in answered)
    failed = [result for result in audit.results if result.status == "failed"]
    rest = [result for result in audit.results if not result.answered and result.status != "failed"]
    facts = [
        f"Run {audit.run}: {audit.status}"
        + (f" ({_text(audit.error.message)})" if audit.error else ""),
        f"Hint: {_text(audit.error.hint)}" if audit.error and audit.error.hint else "",
        f"Agent: {_text(audit.agent)}",
        f"Total agents: {audit.total}",
        f"Failed agents: {audit.failed} ({audit.failure_rate:.0%};"
        f" the audit fails above {audit.threshold * 100:g}%)",
        f"Partial answers: {partial}" if partial else "",
        f"Not audited: {len(rest)}" if rest else "",
        f"Findings: {sum(len(result.findings) for result in answered)}",
        f"To go on: `handrail resume {audit.run}`" if audit.status not in ENDED else "",
    ]
    parts = ["# Quality report", _bullets(facts), audit.no_model_notice, "## Findings"]
    parts += [_scope(r) for r in answered if r.findings or r.status == "partial"]
    if clean:
        parts += ["### No findings", _bullets([f"{_name(r)}: {_text(r.summary)}" for r in clean])]
    if not answered:
        parts.append("No scope gave an answer.")
    parts += ["## Failures", *([_failure(result) for result in failed] or ["None."])]
    if rest:
        parts += ["## Not audited", _bullets([f"{_name(r)}: {r.status}" for r in rest])]
    return "\n\n".join(filter(None, parts)) + "\n"


def _scope(result: ScopeResult) -> str:
    title = f"### {_name(result)}" + (" (partial)" if result.status == "partial" else "")
    findings = _bullets([_finding(finding) for finding in result.all_findings()])
    return "\n\n".join(filter(None, [title, _text(result.summary), findings or "No findings."]))


def _finding(finding: Finding | str) -> str:
    if isinstance(finding, str):
        return _text(finding)
    kind = _text(finding.kind.replace("_", " ").strip().capitalize() or "Finding")
    place = f" at {_code(finding.place)}" if finding.place else ""
    doubt = " (unverified)" if finding.verified is False else ""
    return f"**{kind}**{place}{doubt}: {_text(finding.text)}"


def _failure(result: ScopeResult) -> str:
    facts, error = [f"Error: {_text(result.summary)}"], result.error
    for name, text in (("Hint", error and error.hint), ("Detail", error and error.detail)):
        if text:
            facts.append(f"{name}: {_text(limits.trim(text, _DETAIL_CHARS))}")
    facts.append(f"{counted(result.attempts, 'attempt')}: {', '.join(map(_code, result.logs))}")
    return f"### {_name(result)}\n\n{_bullets(facts)}"


def _name(result: ScopeResult) -> str:
    return ". (the root folder)" if result.scope == "." else _text(result.scope)


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines if line)


def _code(text: str) -> str:
    return _text(f"`{text}`" if re.fullmatch(_PLAIN_CODE, f"`{text}`") else text)


def _text(text: str) -> str:
    """On one line. Simple `code` stays so; all other markup, and bare links, are escaped."""

    def escaped(found: re.Match[str]) -> str:
        return found[1] or _ENTITIES.get(found[0], f"\\{found[0]}")

    text = re.sub(f"({_PLAIN_CODE})|{_MARKUP}", escaped, printable(" ".join(text.split())))
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", text)  # or it would start a numbered list
