"""What an audit found, read from its log. `Audit` is summary.json, and every report shows it."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from handrail.audit.findings import Finding, checked
from handrail.effects.context import redacted_record
from handrail.records.failures import Failure
from handrail.records.settings import Settings
from handrail.report.attempts import Attempt, attempts
from handrail.report.view import RunView, StepView

_STEM_BYTES = 150


class ScopeResult(Struct):
    scope: str
    status: str  # success, partial or failed; or else the state of a step that has not ended
    summary: str
    findings: list[str]
    details: list[Finding]
    files_read: list[str]
    files_modified: list[str]
    runtime_ms: int
    exit_code: int | None
    attempts: int
    logs: list[str]
    error: Failure | None

    @property
    def answered(self) -> bool:
        return self.status in ("success", "partial")

    def all_findings(self) -> list[Finding | str]:
        structured = {str(finding): finding for finding in self.details}
        return [structured.get(text, text) for text in self.findings]


class Audit(Struct):
    run: str
    status: str
    agent: str
    total: int
    failed: int
    failure_rate: float
    threshold: float
    error: Failure | None
    results: list[ScopeResult]

    @property
    def no_model_notice(self) -> str | None:
        if self.agent != "static":
            return None
        return (
            "No model was used: these findings come from static analysis."
            " To use one, pass `--agent codex` or another that `handrail doctor` lists."
        )


def read_audit(settings: Settings, view: RunView) -> tuple[Audit, dict[str, Attempt]]:
    """Redacted, and with the attempt that each log's name stands for."""
    scopes: list[str] = view.start.inputs["scopes"]
    keys = list((view.steps.get("each") or StepView("each")).lanes or scopes)
    steps = [view.steps.get(f"each[{key}].audit") or StepView("") for key in keys]
    outputs: list[Any] = [step.output if step.status == "succeeded" else {} for step in steps]
    findings = checked(settings, view, scopes, [output.get("findings", []) for output in outputs])
    tried, stems = attempts(view.store.entries(view.id)), _stems(view.redactor.redact_data(scopes))
    results, logs = [], dict[str, Attempt]()
    for scope, stem, step, output, found in zip(
        scopes, stems, steps, outputs, findings, strict=True
    ):
        calls = [attempt for attempt in tried.get(step.id, []) if attempt.call]
        own = {f"{stem}{f'_retry{n}' if n else ''}.log": call for n, call in enumerate(calls)}
        results.append(_result(view, scope, step, output, found, own))
        logs |= {view.redactor.redact(name): call for name, call in own.items()}
    failed = sum(result.status == "failed" for result in results)
    audit = Audit(
        run=view.id,
        status=view.status,
        agent=view.start.agent or "static",
        total=len(results),
        failed=failed,
        failure_rate=failed / len(results),
        threshold=view.start.document["steps"]["each"]["max_failure_rate"],
        error=view.announced.error,
        results=results,
    )
    return redacted_record(view.redactor, audit), logs


def _result(
    view: RunView,
    scope: str,
    step: StepView,
    output: dict[str, Any],
    findings: list[Finding | str],
    logs: dict[str, Attempt],
) -> ScopeResult:
    last = next(reversed(logs.values()), None)
    outcome, verdict = (last.outcome, last.verdict) if last else (None, None)
    status, error = view.status_of(step), step.error or (verdict.failure if verdict else None)
    if output:
        status, error = "partial" if step.partial else "success", None
    elif status != "failed" and view.status in ("failed", "cancelled"):
        status = "cancelled"
    took = sum((call.ended or view.updated) - call.started for call in logs.values())
    return ScopeResult(
        scope=scope,
        status=status,
        summary=output.get("summary", error.message if error else "Not audited."),
        findings=[str(finding) for finding in findings],
        details=[finding for finding in findings if isinstance(finding, Finding)],
        files_read=output.get("files_read", []),
        files_modified=list(outcome.change.diff.paths) if outcome and outcome.change else [],
        runtime_ms=round(took * 1000),
        exit_code=outcome.exit_code if outcome else None,
        attempts=len(logs),
        logs=list(logs),
        error=error,
    )


def _stems(scopes: list[str]) -> Iterator[str]:
    """They differ even where names ignore case, and none reads as another's retry."""
    taken: set[str] = set()
    for scope in scopes:
        name = re.sub(r"[^\w.-]", "_", unicodedata.normalize("NFC", scope))
        name = "root" if name == "." else name.encode()[:_STEM_BYTES].decode(errors="ignore")
        stem, number = f"agent_{name}", 1
        while stem.casefold() in taken or re.search(r"(?i)_retry\d+$", stem):
            number += 1
            stem = f"agent_{name}-{number}"
        taken.add(stem.casefold())
        yield stem
