"""The audit in other forms: SARIF for code scanning, JUnit XML for CI, and a web page."""

import json
import re
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from handrail.audit.findings import Finding
from handrail.audit.markdown import markdown
from handrail.audit.results import Audit, ScopeResult
from handrail.contract.building.values import digest
from handrail.report import junit as xml
from handrail.report.view import RunView
from handrail.system.text import printable

_RULES = {  # id: level, title, help
    "risk": ("warning", "Maintainability risk", "Code that is likely to make changes costly."),
    "quick_win": ("note", "Quick win", "A small change that makes the code easier to maintain."),
    "finding": ("note", "Audit finding", "Something else that the auditing agent reported."),
}


def sarif(audit: Audit, repo: Path) -> str:
    # Code scanning reads paths from the top of the repository, whichever folder was audited.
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
    succeeded, seen = audit.status == "succeeded", Counter[str]()
    run = {
        "tool": {"driver": {"name": "Handrail", "version": version("handrail"), "rules": rules}},
        "invocations": [
            {"executionSuccessful": succeeded, "toolExecutionNotifications": unanswered}
        ],
        "results": [
            _alert(finding, result.scope, repo.relative_to(top), seen)
            for result in audit.results
            for finding in result.all_findings()
        ],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _alert(finding: Finding | str, scope: str, prefix: Path, seen: Counter[str]) -> dict[str, Any]:
    """Every alert needs a place, so one with none that was verified is put on its scope."""
    rule, text, path, line = "finding", str(finding), scope, 1
    if isinstance(finding, Finding):
        rule = finding.kind if finding.kind in _RULES else rule
        if finding.verified and finding.path:
            text, path, line = finding.text, finding.path, finding.line or 1
    identity = digest([rule, path, re.sub(r"\b\d+", "", text)])[:16]  # lines and counts drift
    seen[identity] += 1
    place = {
        "artifactLocation": {"uri": quote((prefix / path).as_posix())},
        "region": {"startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2},
    }
    return {
        "ruleId": rule,
        "level": _RULES[rule][0],
        "message": _message(text.strip() or "(no text)"),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"primaryLocationLineHash": f"{identity}:{seen[identity]}"},
    }


def _message(text: str) -> dict[str, str]:
    """Even in SARIF's plain text, [a](b) is a link and {0} a placeholder."""
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text)) if "](" in text else printable(text)
    return {"text": re.sub(r"\{\d+\}", r"{\g<0>}", text)}


def junit(audit: Audit) -> str:
    """One test for each scope. Findings are its output: only a failed agent fails it."""
    return xml.junit("handrail audit", [_case(audit, result) for result in audit.results])


def _case(audit: Audit, result: ScopeResult) -> xml.JUnitCase:
    case = xml.JUnitCase("audit", result.scope, result.runtime_ms / 1000)
    if result.answered:
        lines = [audit.no_model_notice, f"{result.status}: {result.summary}", *result.findings]
        return case._replace(output="\n".join(filter(None, lines)))
    detail = "\n".join(filter(None, [result.error.detail if result.error else None, *result.logs]))
    problem = xml.JUnitProblem("failure", result.summary, detail)
    if result.status != "failed":
        # Skipped tests look green, which an audit that stopped early with no failure must not.
        is_red = audit.status == "failed" and audit.failed
        problem = problem._replace(tag="skipped" if is_red else "error")
    return case._replace(problem=problem)


def html(audit: Audit, view: RunView) -> str:
    """The report, above the run's own page."""
    from markdown_it import MarkdownIt

    from handrail.ui.page import static_page

    report = MarkdownIt("commonmark", {"html": False}).render(markdown(audit))
    card = '<section class="card">'
    # The page's own style would put an h3, and so a folder's name, in capitals.
    report = report.replace("<h2>", f"</section>{card}<h2>").replace("h3>", "h4>")
    return static_page(view).replace("<main>", f"<main>{card}{report}</section>", 1)
