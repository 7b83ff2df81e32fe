"""Writing an audit's reports and logs. They derive from the log, so any command can."""

import json
import os
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import NamedTuple

import msgspec

from handrail.audit import formats
from handrail.audit.findings import AuditedFiles
from handrail.audit.markdown import markdown
from handrail.audit.request import AuditRequest
from handrail.audit.results import read_audit
from handrail.audit.summary import Audit
from handrail.audit.tickets import tickets
from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.model.attempts import Attempt
from handrail.report.model.cards import Cards
from handrail.report.model.view import RunView
from handrail.report.words import counted
from handrail.system.text import native, one_line, printable, safe_json

FORMATS = {
    "sarif": "quality_report.sarif",
    "junit": "quality_report.xml",
    "html": "quality_report.html",
    "tickets": "tickets.json",
}
_REPORT, _SUMMARY = "quality_report.md", "summary.json"
_JOB_SUMMARY_BYTES = 1_000_000  # GitHub drops one over 1 MiB


class Written(NamedTuple):
    text: str  # for the terminal
    fails: bool  # whether --fail-on met a finding


def prepare(out: Path, repo: Path) -> None:
    """Before any agent is paid. A folder of its own is kept out of git, and so of later audits."""
    try:
        out.mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
        if repo in out.parents and not any(out.iterdir()):
            _write(out / ".gitignore", "*\n")
    except OSError as error:
        raise HandrailError(f"--out: cannot write in {out}: {error.strerror}") from None


def remove_old(folder: Path) -> None:
    """Only what an earlier audit wrote, which must not pass for this one's result."""
    with suppress(OSError, msgspec.DecodeError):
        old = msgspec.json.decode((folder / _SUMMARY).read_bytes(), type=Audit)
        logs = [n for r in old.results for n in r.logs if re.fullmatch(r"agent_[^/\0]*\.log", n)]
        for name in (*logs, *FORMATS.values(), _REPORT, _SUMMARY):
            (folder / native(name)).unlink(missing_ok=True)


def write_reports(settings: Settings, view: RunView, page: Callable[[Cards], str]) -> Written:
    """`page` gives the run's own page, with these cards in it."""
    request, files = AuditRequest.of(view.start), AuditedFiles(settings, view)
    audit, logs = read_audit(view, files)
    folder, report = request.folder(settings, view.id), markdown(audit)
    summary = json.dumps(msgspec.to_builtins(audit), indent=2, ensure_ascii=False)
    formatters: dict[str, Callable[[], str]] = {
        "sarif": lambda: formats.sarif(audit, view, files),
        "junit": lambda: formats.junit(audit),
        "html": lambda: page(Cards(formats.cards_with_logs(audit), audit.refusal)),
        "tickets": lambda: tickets(audit),
    }
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for result in audit.results:
            for name in result.logs:
                _write(folder / native(name), _log(view, result.scope, logs[name]))
        _write(folder / _REPORT, report)
        _write(folder / _SUMMARY, safe_json(summary) + "\n")
        for name in request.formats:
            _write(folder / FORMATS[name], formatters[name]())
        if path := os.environ.get("GITHUB_STEP_SUMMARY"):
            _add_job_summary(Path(path), report)
    except OSError as error:
        again = f"nothing is lost, and this writes them again: handrail resume {view.id}"
        raise OSError(f"cannot write the reports in {folder}: {error}; {again}") from None
    states = Counter(result.status for result in audit.results)
    counts = ", ".join(f"{number:,} {status}" for status, number in states.most_common())
    findings = counted(sum(len(result.findings) for result in audit.results), "finding")
    total = f"{counted(audit.total, 'scope')} ({counts or 'none was touched'}), {findings}."
    lines = [total, *audit.notes(), audit.no_model_notice, f"Report: {folder / _REPORT}"]
    return Written("\n".join(map(one_line, filter(None, lines))), fails=audit.blocked > 0)


def report_cards(settings: Settings, view: RunView) -> Cards:
    audit, _ = read_audit(view, AuditedFiles(settings, view))
    folder = escape(printable(str(AuditRequest.of(view.start).folder(settings, view.id))))
    where = f"<p>Reports and logs are written in <code>{folder}</code>.</p>"
    return Cards(formats.cards(audit) + where, audit.refusal)


def _add_job_summary(path: Path, report: str) -> None:
    data = report.encode()
    if len(data) > _JOB_SUMMARY_BYTES:
        kept = data[:_JOB_SUMMARY_BYTES].rpartition(b"\n")[0]
        data = kept + f"\n\nCut short here. The rest is in `{_REPORT}`.\n".encode()
    with path.open("ab") as file:
        file.write(b"\n" + data)


def _log(view: RunView, scope: str, attempt: Attempt) -> str:
    assert attempt.call
    evidence, verdict = view.store.evidence(view.id, attempt.call.effect), attempt.verdict
    result = "unfinished" if not verdict else "asked a question" if verdict.asked else "accepted"
    facts = {
        "scope": scope,
        "step": attempt.step,
        "attempt": attempt.number,
        "agent": attempt.call.agent,
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(attempt.started)),
        "runtime_ms": round(((attempt.ended or view.updated) - attempt.started) * 1000),
        "exit_code": json.dumps(attempt.outcome and attempt.outcome.exit_code),
        "result": verdict.failure.message if verdict and verdict.failure else result,
    }
    parts = ["\n".join(f"{name}: {value}" for name, value in facts.items())]
    evidence.setdefault("prompt", evidence.get("envelope", ""))
    extras = [name for name in ("tools", "patch") if name in evidence]
    for name in ("command", "prompt", "stdout", "stderr", *extras):
        text = re.sub("(?m)^===== ", " ===== ", evidence.get(name, ""))  # so it forges no heading
        parts.append(f"===== {name} =====\n{text}".rstrip())
    return printable(view.redactor.redact("\n\n".join(parts))) + "\n"


def _write(path: Path, text: str) -> None:
    """Private, whole or not at all, and never through a link that was left under its name."""
    handle, temporary = tempfile.mkstemp(dir=path.parent, prefix=".handrail-")
    try:
        with open(handle, "w", encoding="utf-8") as file:
            file.write(text)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
