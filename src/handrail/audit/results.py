"""Reading an audit's results from its log."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from handrail.audit.baseline import ScopedFinding, compare
from handrail.audit.coverage import Coverage
from handrail.audit.findings import AuditedFiles, Finding, checked
from handrail.audit.folders import above
from handrail.audit.request import AuditRequest
from handrail.audit.summary import Audit, ScopeResult
from handrail.effects.context import redacted_record
from handrail.records import globs
from handrail.records.address import Address, Part
from handrail.report.model.attempts import Attempt, attempts
from handrail.report.model.view import RunView, StepView

_STEM_BYTES = 150


def read_audit(view: RunView, files: AuditedFiles) -> tuple[Audit, dict[str, Attempt]]:
    """Redacted, and with the attempt that each log's name stands for."""
    request, inputs = AuditRequest.of(view.start), view.start.inputs
    scopes: list[str] = inputs["scopes"]
    keys = list((view.steps.get("each") or StepView("each")).lanes or scopes)
    lanes = [_Lane(view, scope, key) for scope, key in zip(scopes, keys, strict=True)]
    folders = [inputs.get("folders", {}).get(scope, scope) for scope in scopes]
    findings = checked(files, folders, [lane.listed + lane.unlisted for lane in lanes])
    tried, stems = attempts(view.store.entries(view.id)), _stems(view.redactor.redact_data(scopes))
    results, logs = [], dict[str, Attempt]()
    for lane, stem, found in zip(lanes, stems, findings, strict=True):
        own = _named_logs(stem, tried.get(lane.audit.id, []))
        checks = _named_logs(f"{stem}_verify", tried.get(lane.verify.id, []))
        results.append(lane.result(found, own, more_logs=list(checks)))
        logs |= {view.redactor.redact(name): call for name, call in (own | checks).items()}
    failed = sum(result.status == "failed" for result in results)
    coverage, left_out_at = _coverage(request, results)
    audit = Audit(
        run=view.id,
        status=view.status,
        agent=view.start.agent or "static",
        total=len(results),
        failed=failed,
        failure_rate=failed / len(results) if results else 0,
        threshold=view.start.document["steps"]["each"]["max_failure_rate"],
        error=view.announced.error,
        results=results,
        coverage=coverage,
        left_out_at=left_out_at,
        fail_on=request.fail_on,
    )
    if request.baseline:
        now = audit.to_compare(unlisted=request.baseline.has_unlisted)
        audit.baseline = compare(request.baseline, now, _Reach(audit, inputs, files).includes)
        for result in results:
            result.list_what_is_new()
    return redacted_record(view.redactor, audit), logs


class _Lane:
    """One scope's steps."""

    def __init__(self, view: RunView, scope: str, key: str) -> None:
        self._view, self._scope = view, scope
        self.audit, self.verify = (self._step(key, name) for name in ("audit", "verify"))
        self.output: Any = self.audit.output if self.audit.status == "succeeded" else {}
        self.listed = self.output.get("findings", [])
        self.unlisted = self.output.get("unlisted") or []

    def _step(self, key: str, name: str) -> StepView:
        address = str(Address((Part("each", key), Part(name))))
        return self._view.steps.get(address) or StepView(address)

    def result(
        self, findings: list[Finding], logs: dict[str, Attempt], more_logs: list[str]
    ) -> ScopeResult:
        view, step, output = self._view, self.audit, self.output
        last = next(reversed(logs.values()), None)
        outcome, verdict = (last.outcome, last.verdict) if last else (None, None)
        status, error = view.status_of(step), step.error or (verdict.failure if verdict else None)
        if output:
            status, error = "partial" if step.partial else "success", None
        elif status != "failed" and view.status in ("failed", "cancelled"):
            status = "cancelled"
        took = sum((call.ended or view.updated) - call.started for call in logs.values())
        listed, unlisted = findings[: len(self.listed)], findings[len(self.listed) :]
        standing, refuted = self._verified(listed)
        return ScopeResult(
            scope=self._scope,
            status=status,
            summary=output.get("summary", error.message if error else "Not audited."),
            findings=[str(finding) for finding in standing],
            details=[finding for finding in standing if finding.kind is not None],
            files_read=output.get("files_read", []),
            files_modified=list(outcome.change.diff.paths) if outcome and outcome.change else [],
            runtime_ms=round(took * 1000),
            exit_code=outcome.exit_code if outcome else None,
            attempts=len(logs),
            logs=[*logs, *more_logs],
            error=error,
            remarks=[finding for finding in standing if finding.kind is None],
            refuted=refuted,
            verifier_error=self._verifier_error() if listed else None,
            unlisted=[structs.replace(finding, unlisted=True) for finding in unlisted],
        )

    def _verified(self, findings: list[Finding]) -> tuple[list[Finding], list[Finding]]:
        """Those that stand, and those that are refuted."""
        if self.verify.status != "succeeded":
            return findings, []
        standing: list[Finding] = []
        refuted: list[Finding] = []
        verdicts = sorted(self.verify.output["verdicts"], key=lambda verdict: verdict["finding"])
        for finding, verdict in zip(findings, verdicts, strict=True):
            finding.verifier = verdict["reason"]
            (refuted if verdict["refuted"] else standing).append(finding)
        return standing, refuted

    def _verifier_error(self) -> str | None:
        if not self._view.start.inputs.get("verify") or self.verify.status == "succeeded":
            return None
        return self.verify.error.message if self.verify.error else "it has not answered"


class _Reach:
    """Where this audit looked, and so could have found an earlier finding again."""

    def __init__(self, audit: Audit, inputs: dict[str, Any], files: AuditedFiles) -> None:
        self._files, self._globs = files, inputs["globs"]
        self._status = {result.scope: result.status for result in audit.results}
        self._in_folder: dict[str, list[str]] = defaultdict(list)
        for scope in self._status:
            self._in_folder[inputs["folders"].get(scope, scope)].append(scope)
        narrowed = {"outside_scope", "outside_since", "empty_submodule", "sparse"}
        self._is_whole = not narrowed.intersection(audit.left_out_at)

    def includes(self, earlier: ScopedFinding) -> bool:
        finding, own = earlier.finding, self._status.get(earlier.scope)
        if own not in (None, "success"):
            return False
        inside = "" if earlier.scope == "." else f"{earlier.scope.partition('#')[0]}/"
        path = finding.path if finding.verified and finding.path else ""
        if path in self._files.names and path.startswith(inside):
            return self._status.get(self._owner(path) or "") == "success"
        if own:
            return True
        # Its scope is no more. The finding went with the code, unless that is only out of sight.
        is_deleted = path not in self._files.names if path else not self._holds_files(inside)
        return self._is_whole and bool(self._files.names) and is_deleted

    def _holds_files(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self._files.names)

    def _owner(self, path: str) -> str | None:
        for folder in above(path):
            for scope in self._in_folder.get(folder, ()):
                whole = "/**" if scope == "." else f"/{globs.escape(scope)}/**"
                if globs.matches((whole, *self._globs.get(scope, ())), path):
                    return scope
        return None


def _coverage(
    request: AuditRequest, results: list[ScopeResult]
) -> tuple[Coverage | None, dict[str, list[str]]]:
    """The plan's, less the scopes that gave no answer."""
    planned = request.coverage
    silent = [result.scope for result in results if not result.answered]
    if not planned or not (missed := sum(request.files[scope] for scope in silent)):
        return planned, request.left_out_at
    left_out = planned.left_out | {"unanswered": missed}
    coverage = structs.replace(planned, audited=planned.audited - missed, left_out=left_out)
    return coverage, request.left_out_at | {"unanswered": silent}


def _named_logs(stem: str, tried: list[Attempt]) -> dict[str, Attempt]:
    calls = [attempt for attempt in tried if attempt.call]
    return {f"{stem}{f'_retry{n}' if n else ''}.log": call for n, call in enumerate(calls)}


def _stems(scopes: list[str]) -> Iterator[str]:
    """They differ even where names ignore case, and none reads as another's retry or verifier."""
    taken: set[str] = set()
    for scope in scopes:
        name = re.sub(r"[^\w.-]", "_", unicodedata.normalize("NFC", scope))
        name = "root" if name == "." else name.encode()[:_STEM_BYTES].decode(errors="ignore")
        stem, number = f"agent_{name}", 1
        while stem.casefold() in taken or re.search(r"(?i)_(retry\d+|verify)$", stem):
            number += 1
            stem = f"agent_{name}-{number}"
        taken.add(stem.casefold())
        yield stem
