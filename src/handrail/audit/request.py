"""What `handrail audit` stores with its run, so that any later command can write the reports."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from handrail.audit.baseline import Baseline
from handrail.audit.coverage import Coverage
from handrail.records.inputs import RunStarted
from handrail.records.settings import Settings


class AuditRequest(Struct):
    """`handrail run audit` stores none, and an older audit only the first two fields."""

    out: str | None = None
    formats: list[str] = []
    coverage: Coverage | None = None  # as planned, before any scope has failed
    left_out_at: dict[str, list[str]] = {}
    files: dict[str, int] = {}  # the number of source files in each scope
    baseline: Baseline | None = None
    fail_on: Literal["new", "any"] | None = None

    @staticmethod
    def of(start: RunStarted) -> "AuditRequest":
        return msgspec.convert(start.audit or {}, AuditRequest)

    def folder(self, settings: Settings, run: str) -> Path:
        return Path(self.out or settings.folder(run))
