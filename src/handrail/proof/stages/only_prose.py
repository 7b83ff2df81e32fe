"""The evidence of `docs`: no code changed, apart from comments and docstrings."""

from collections.abc import Iterator

from handrail.proof.trial import Trial, gap
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    trial.weigh(_gaps(trial))


def _gaps(trial: Trial) -> Iterator[Doubt]:
    parts = trial.parts
    if not any(parts):
        yield gap("nothing changed")
    reviewers = {path for upheld in trial.upheld for path in upheld.files}
    own_tests = (path for path in parts.tests if path not in reviewers)
    for path in (*parts.source, *own_tests, *parts.manifests, *parts.upkeep):
        if path in trial.code.unread:
            yield gap("this code cannot be read, so more than its comments may have changed", path)
        else:
            yield gap("more than documents, comments and docstrings changed", path)
