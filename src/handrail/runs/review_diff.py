"""The change that a review shows: what `handrail diff` prints, file by file."""

from handrail.records.settings import Settings
from handrail.report.model.review import Review
from handrail.runs import results
from handrail.system.patches import FilePatch, files_of
from handrail.system.text import readable


def changed_files(settings: Settings, review: Review) -> list[FilePatch]:
    """Redacted while it is whole, since a secret may span lines."""
    if not review.trees:
        return []
    patch = results.changes(settings, review.view, lane=review.address if review.lane else None)
    return files_of(review.view.redactor.redact(readable(patch)))
