"""The version of the rules that a run's start is stamped with."""

CURRENT = 2
