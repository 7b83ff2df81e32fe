"""The effects of the `tests` gate."""

import threading

from handrail.effects.context import Done, RunContext
from handrail.effects.executor import Executor
from handrail.records.proof_effects import ProofEffect


def perform_proof(
    context: RunContext, executor: Executor, effect: ProofEffect, stop: threading.Event
) -> Done:
    raise TypeError(effect)
