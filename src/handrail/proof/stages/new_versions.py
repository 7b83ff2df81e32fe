"""The evidence of `deps`: other versions are asked for, and the original tests pass on them."""

from collections.abc import Iterator

from handrail.proof.trial import Trial, gap
from handrail.proof.verdict import passes
from handrail.records.proof import Doubt


def check(trial: Trial) -> None:
    if not trial.candidate.dependencies.stale:  # which has a doubt of its own
        trial.weigh(_gaps(trial))


def _gaps(trial: Trial) -> Iterator[Doubt]:
    if not trial.parts.manifests:
        yield gap("no manifest or lockfile asks for other dependencies than it did")
    if not passes(trial.runs.originals or trial.runs.candidate):
        yield gap("no original test passes")
