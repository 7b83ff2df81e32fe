"""What an audit found. `Audit` is summary.json, and every report shows it."""

import json
from collections import defaultdict, deque
from pathlib import Path

import msgspec
from msgspec import Struct

from handrail.audit.baseline import Baseline, BaselineComparison, ScopedFinding
from handrail.audit.coverage import Coverage
from handrail.audit.findings import Finding
from handrail.records import limits
from handrail.records.failures import Failure, HandrailError
from handrail.report.words import counted

_BASELINE_BYTES = 64 * limits.MIB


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
    remarks: list[Finding] = []  # the findings that are only strings, with their fingerprints
    refuted: list[Finding] = []
    verifier_error: str | None = None  # why nobody checked these findings, under --verify
    unlisted: list[Finding] = []  # the static agent's other findings, for the next audit

    @property
    def answered(self) -> bool:
        return self.status in ("success", "partial")

    def all_findings(self) -> list[Finding]:
        """In the agent's order."""
        known: dict[str, deque[Finding]] = defaultdict(deque)
        for finding in (*self.details, *self.remarks):
            known[str(finding)].append(finding)
        return [
            known[text].popleft() if known[text] else Finding.of_text(text)
            for text in self.findings
        ]

    def list_what_is_new(self) -> None:
        """A new finding is shown, however little it weighs."""
        for finding in self.unlisted:
            if finding.baseline == "new":
                finding.unlisted = False
                self.findings.append(str(finding))
                self.details.append(finding)
        self.unlisted = [finding for finding in self.unlisted if finding.unlisted]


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
    coverage: Coverage | None = None
    left_out_at: dict[str, list[str]] = {}
    baseline: BaselineComparison | None = None
    fail_on: str | None = None

    def to_compare(self, *, unlisted: bool = True) -> list[ScopedFinding]:
        return [
            ScopedFinding(result.scope, finding)
            for result in self.results
            for finding in result.all_findings() + (result.unlisted if unlisted else [])
        ]

    def blocking(self, result: ScopeResult) -> list[Finding]:
        """The findings of a scope that --fail-on does not let pass."""
        findings = result.all_findings() if self.fail_on else []
        return [each for each in findings if self.fail_on == "any" or each.baseline == "new"]

    @property
    def blocked(self) -> int:
        return sum(len(self.blocking(result)) for result in self.results)

    @property
    def refusal(self) -> str | None:
        """Why the audit fails, though its run may have succeeded."""
        findings = counted(self.blocked, "finding")
        return f"Failed by --fail-on {self.fail_on}: {findings}." if self.blocked else None

    def notes(self) -> list[str]:
        """What every report says of the audit as a whole, beyond its counts."""
        notes = self.coverage.lines(self.left_out_at) if self.coverage else []
        if self.baseline:
            notes.append(str(self.baseline))
        if refuted := sum(len(result.refuted) for result in self.results):
            notes.append(f"The verifier refuted {counted(refuted, 'finding')}.")
        if unchecked := sum(bool(result.verifier_error) for result in self.results):
            notes.append(
                f"The verifier did not check the findings of {counted(unchecked, 'scope')}."
            )
        return [*notes, self.refusal] if self.refusal else notes

    @property
    def no_model_notice(self) -> str | None:
        if self.agent != "static":
            return None
        return (
            "No model was used: these findings come from static analysis."
            " To use one, pass `--agent codex` or another that `handrail doctor` lists."
        )


def read_baseline(path: Path) -> Baseline:
    """From an earlier summary.json, with the findings that it carried on from its own baseline."""
    try:
        with path.open("rb") as file:
            data = file.read(_BASELINE_BYTES + 1)
        if len(data) > _BASELINE_BYTES:
            raise ValueError(f"it is larger than {_BASELINE_BYTES // limits.MIB} MiB")
        audit = msgspec.convert(json.loads(data), Audit)
    except OSError as error:
        raise HandrailError(f"--baseline {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise HandrailError(f"--baseline {path}:{error.lineno}: not JSON: {error.msg}") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise HandrailError(f"--baseline {path}: not an audit's summary.json: {error}") from None
    found = audit.to_compare() + (audit.baseline.not_audited if audit.baseline else [])
    # A summary from before `coverage` is also from before `unlisted`.
    return Baseline(audit.run, found, has_unlisted=audit.coverage is not None)
