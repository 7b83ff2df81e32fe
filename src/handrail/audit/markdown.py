"""quality_report.md, in which nothing that an agent wrote can be markup."""

from handrail.audit.baseline import ScopedFinding, listed
from handrail.audit.findings import Finding
from handrail.audit.summary import Audit, ScopeResult
from handrail.records import limits
from handrail.records.events import ENDED
from handrail.report.markdown.escapes import code, literal
from handrail.report.words import counted

_DETAIL_CHARS = 600


def markdown(audit: Audit) -> str:
    answered = [result for result in audit.results if result.answered]
    clean = [result for result in answered if result.status == "success" and not result.findings]
    partial = sum(result.status == "partial" for result in answered)
    failed = [result for result in audit.results if result.status == "failed"]
    rest = [result for result in audit.results if not result.answered and result.status != "failed"]
    facts = [
        f"Run {audit.run}: {'failed' if audit.refusal else audit.status}"
        + (f" ({literal(audit.error.message)})" if audit.error else ""),
        f"Hint: {literal(audit.error.hint)}" if audit.error and audit.error.hint else "",
        f"Agent: {literal(audit.agent)}",
        f"Total agents: {audit.total}",
        f"Failed agents: {audit.failed} ({audit.failure_rate:.0%};"
        f" the audit fails above {audit.threshold * 100:g}%)",
        f"Partial answers: {partial}" if partial else "",
        f"Not audited: {len(rest)}" if rest else "",
        f"Findings: {sum(len(result.findings) for result in answered)}",
        f"To go on: `handrail resume {audit.run}`" if audit.status not in ENDED else "",
        *map(literal, audit.notes()),
    ]
    parts = ["# Quality report", _bullets(facts), audit.no_model_notice, "## Findings"]
    parts += [_scope(r) for r in answered if r.findings or r.status == "partial"]
    if clean:
        parts += ["### No findings", _bullets([f"{_name(r)}: {literal(r.summary)}" for r in clean])]
    if not answered:
        parts.append("No scope gave an answer." if audit.results else "No scope was touched.")
    refuted = [ScopedFinding(r.scope, each) for r in answered for each in r.refuted]
    parts += _apart("Refuted", refuted)
    if audit.baseline:
        parts += _apart("Gone", audit.baseline.gone)
        parts += _apart("Found earlier, and not audited again", listed(audit.baseline.not_audited))
    failures = [*map(_failure, failed), literal(audit.refusal or "")]
    parts += ["## Failures", *(failures if any(failures) else ["None."])]
    if rest:
        parts += ["## Not audited", _bullets([f"{_name(r)}: {r.status}" for r in rest])]
    return "\n\n".join(filter(None, parts)) + "\n"


def _scope(result: ScopeResult) -> str:
    title = f"### {_name(result)}" + (" (partial)" if result.status == "partial" else "")
    findings = _bullets([_finding(finding) for finding in result.all_findings()])
    unchecked = result.verifier_error and f"Not verified: {literal(result.verifier_error)}"
    parts = [title, literal(result.summary), findings or "No findings.", unchecked]
    return "\n\n".join(filter(None, parts))


def _apart(title: str, found: list[ScopedFinding]) -> list[str]:
    lines = [f"{literal(each.scope)}: {_finding(each.finding)}" for each in found]
    return [f"## {title}", _bullets(lines)] if found else []


def _finding(finding: Finding) -> str:
    """A text of several lines keeps them, each ended by a hard break."""
    lines = [literal(line) for line in finding.text.split("\n") if line.strip()] or [""]
    if finding.kind is not None:
        kind = literal(finding.kind.replace("_", " ").strip().capitalize() or "Finding")
        place = f" at {code(finding.place)}" if finding.place else ""
        doubt = " (unverified)" if finding.verified is False else ""
        lines[0] = f"**{kind}**{place}{doubt}: {lines[0]}"
    if finding.baseline == "new":
        lines[0] = f"**New:** {lines[0]}"
    if finding.quote:
        lines.append(f"Quote: {code(' '.join(finding.quote.split()))}")
    if finding.verifier:
        lines.append(f"Verifier: {literal(finding.verifier)}")
    return "\\\n  ".join(lines)


def _failure(result: ScopeResult) -> str:
    facts, error = [f"Error: {literal(result.summary)}"], result.error
    for name, text in (("Hint", error and error.hint), ("Detail", error and error.detail)):
        if text:
            facts.append(f"{name}: {literal(limits.trim(text, _DETAIL_CHARS))}")
    facts.append(f"{counted(result.attempts, 'attempt')}: {', '.join(map(code, result.logs))}")
    return f"### {_name(result)}\n\n{_bullets(facts)}"


def _name(result: ScopeResult) -> str:
    return ". (the root folder)" if result.scope == "." else literal(result.scope)


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines if line)
