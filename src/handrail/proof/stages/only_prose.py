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
    for path in (*parts.source, *parts.tests, *parts.manifests, *parts.upkeep):
        if path in trial.code.unread:
            yield gap("this code cannot be read, so more than its comments may have changed", path)
        else:
            yield gap("more than documents, comments and docstrings changed", path)
