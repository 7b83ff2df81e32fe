"""The audit in other forms: SARIF for code scanning, JUnit XML for CI, and a web page."""

import json
import re
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from handrail.audit.findings import AuditedFiles, Finding
from handrail.audit.fingerprints import github_line_hash
from handrail.audit.markdown import markdown
from handrail.audit.summary import Audit, ScopeResult
from handrail.records.version import VERSION
from handrail.report import junit as xml
from handrail.report.model.view import RunView
from handrail.report.words import counted
from handrail.system.text import printable

_CARD = '<section class="card">'
_RULES = {  # id: level, title, help
    "risk": ("warning", "Maintainability risk", "Code that is likely to make changes costly."),
    "quick_win": ("note", "Quick win", "A small change that makes the code easier to maintain."),
    "finding": ("note", "Audit finding", "Something else that the auditing agent reported."),
}


def sarif(audit: Audit, view: RunView, files: AuditedFiles) -> str:
    # Code scanning reads paths from the top of the repository, whichever folder was audited.
    repo = Path(view.start.repo)
    top = next((folder for folder in (repo, *repo.parents) if (folder / ".git").exists()), repo)
    rules = [
        {
            "id": id,
            "shortDescription": {"text": title},
            "fullDescription": {"text": advice},
            "help": {"text": f"{advice} {audit.no_model_notice or 'Check it before you act.'}"},
            "defaultConfiguration": {"level": level},
        }
        for id, (level, title, advice) in _RULES.items()
    ]
    unanswered = [
        {"level": "error", "message": _message(f"{r.scope}: {r.status}: {r.summary}")}
        for r in audit.results
        if not r.answered
    ]
    notes = [{"level": "note", "message": _message(note)} for note in audit.notes()]
    succeeded, folders = audit.status == "succeeded", view.start.inputs.get("folders", {})
    found = [(folders.get(r.scope, r.scope), f) for r in audit.results for f in r.all_findings()]
    contents = files.read({each.path for _, each in found if each.verified and each.path})
    run = {
        "tool": {"driver": {"name": "Handrail", "version": VERSION, "rules": rules}},
        "invocations": [
            {"executionSuccessful": succeeded, "toolExecutionNotifications": unanswered + notes}
        ],
        "results": [
            _alert(finding, folder, prefix=repo.relative_to(top), contents=contents)
            for folder, finding in found
        ],
        "properties": {"coverage": msgspec.to_builtins(audit.coverage)},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _alert(
    finding: Finding, folder: str, *, prefix: Path, contents: dict[str, bytes]
) -> dict[str, Any]:
    """Every alert needs a place, so one with none that was verified is put on its scope."""
    rule = finding.kind if finding.kind and finding.kind in _RULES else "finding"
    text, path, line = str(finding), folder, 1
    if finding.verified and finding.path:
        text, path, line = finding.text, finding.path, finding.line or 1
    # GitHub computes this hash for a line of a file, and warns if ours differs. A folder has none.
    line_hash = github_line_hash(contents[path], line) if path in contents else finding.fingerprint
    place = {
        "artifactLocation": {"uri": quote((prefix / path).as_posix())},
        "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
    }
    return {
        "ruleId": rule,
        "level": _RULES[rule][0],
        "message": _message(text.strip() or "(no text)"),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {
            "primaryLocationLineHash": line_hash,
            "handrail/v1": finding.fingerprint,
        },
    } | ({"baselineState": finding.baseline} if finding.baseline else {})


def _message(text: str) -> dict[str, str]:
    """Even in SARIF's plain text, [a](b) is a link and {0} a placeholder."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)) if "](" in text else printable(text)
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}


def junit(audit: Audit) -> str:
    """One test for each scope. Findings are its output, and fail it only under --fail-on."""
    cases = [_case(audit, result) for result in audit.results]
    return xml.junit("handrail audit", cases, output="\n".join(audit.notes()))


def _case(audit: Audit, result: ScopeResult) -> xml.JUnitCase:
    case = xml.JUnitCase("audit", result.scope, result.runtime_ms / 1000)
    if result.answered:
        lines = [audit.no_model_notice, f"{result.status}: {result.summary}", *result.findings]
        if blocking := audit.blocking(result):
            message = f"--fail-on {audit.fail_on}: {counted(len(blocking), 'finding')}"
            detail = "\n".join(map(str, blocking))
            case = case._replace(problem=xml.JUnitProblem("failure", message, detail))
        return case._replace(output="\n".join(filter(None, lines)))
    detail = "\n".join(filter(None, [result.error.detail if result.error else None, *result.logs]))
    problem = xml.JUnitProblem("failure", result.summary, detail)
    if result.status != "failed":
        # Skipped tests look green, which an audit that stopped early with no failure must not.
        is_red = audit.status == "failed" and audit.failed
        problem = problem._replace(tag="skipped" if is_red else "error")
    return case._replace(problem=problem)


def cards_with_logs(audit: Audit) -> str:
    """For the page that lies beside the logs, and so can link them."""
    links = [
        f'<li><a href="{quote(name)}">{escape(name)}</a></li>'
        for result in audit.results
        for name in result.logs
    ]
    logs = f"{_CARD}<details><summary>Logs</summary><ul>{''.join(links)}</ul></details></section>"
    return cards(audit) + logs


def cards(audit: Audit) -> str:
    from markdown_it import MarkdownIt

    report = MarkdownIt("commonmark", {"html": False}).render(markdown(audit))
    # The page's own style would put an h3, and so a folder's name, in capitals.
    report = report.replace("<h2>", f"</section>{_CARD}<h2>").replace("h3>", "h4>")
    return f"{_CARD}{report}</section>"
