"""What tickets and lanes that wait for each other have in common."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter


def cycle_in(needs: Mapping[str, Iterable[str]]) -> list[str]:
    """Each name in it needs the next, and the first is also the last. Empty if there is none."""
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
