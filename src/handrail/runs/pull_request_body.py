"""A pull request's body, with what only git can tell: its files, and the commits under it."""

from contextlib import suppress
from pathlib import Path

from handrail.records.failures import HandrailError
from handrail.records.settings import Settings
from handrail.report.markdown.pull_request import pull_request
from handrail.report.model.review import Review
from handrail.runs.review_diff import changed_files
from handrail.workspace.git.user_branches import UserBranches


def pull_request_body(settings: Settings, review: Review) -> str:
    start, riding = review.view.start, []
    if start.snapshot and start.snapshot.head and review.trees:
        with suppress(HandrailError):  # the repository is on another machine
            riding = UserBranches(Path(start.repo)).not_on_default(start.snapshot.head)
    return pull_request(review, changed_files(settings, review), riding)
