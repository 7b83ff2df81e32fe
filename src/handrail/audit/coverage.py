"""How many source files an audit covers, and why it leaves out the rest."""

from msgspec import Struct

from handrail.records.words import a_few
from handrail.report.words import counted

REASONS = {
    "excluded": "excluded",
    "vendored": "vendored",
    "generated": "generated, minified or built",
    "hidden": "hidden",
    "supporting": "tests, examples or build settings outside every scope",
    "stub": "package stubs outside every scope",
    "outside_scope": "outside the named scopes",
    "outside_since": "in scopes untouched by --since",
    "empty_submodule": "empty submodules, each counted as one file",
    "sparse": "outside the sparse checkout",
    "unanswered": "in scopes that gave no answer",
}
_PLACES_SHOWN = 5


class Coverage(Struct):
    files: int
    audited: int
    left_out: dict[str, int]  # by reason; with `audited`, they add up to `files`

    def lines(self, places: dict[str, list[str]]) -> list[str]:
        """A total, and then a line for each reason."""
        total = f"Coverage: {self.audited:,} of {counted(self.files, 'source file')}."
        return [total, *(self._line(reason, places.get(reason, [])) for reason in self.left_out)]

    def _line(self, reason: str, places: list[str]) -> str:
        shown = a_few(places, _PLACES_SHOWN)
        return f"Left out, {REASONS.get(reason, reason)}: {self.left_out[reason]:,} ({shown})"
