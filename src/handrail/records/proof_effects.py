"""What the `tests` gate asks for."""

from handrail.records.effects import Effect


class ProofEffect(Effect, frozen=True, kw_only=True):
    """Its outcome is `TestsRan` or `ChangeRead`."""
