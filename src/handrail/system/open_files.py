"""Keeping within the system's limit on open files, which on macOS starts at 256."""

import resource
from contextlib import suppress

_WANTED = (65_536, 10_240)  # macOS refuses more than the second, whatever its hard limit says
_FOR_OURSELVES = 32
_FOR_AN_EFFECT = 16  # locks, a supervisor's socket and pipes, spools, and two gits at once


def room_for_effects() -> int:
    """Raise the soft limit, and say how many effects can then be carried out at once."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        soft = _WANTED[0]
    for wanted in _WANTED:
        wanted = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if wanted > soft:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                soft = wanted
    return max(1, (soft - _FOR_OURSELVES) // _FOR_AN_EFFECT)
