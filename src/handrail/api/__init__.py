"""The library. Its functions, and the command line, both work through a `Client`."""

from handrail.api.functions import (
    answer,
    apply,
    cancel,
    diff,
    land,
    load,
    prove,
    rerun,
    resume,
    retry,
    revise,
    run,
    run_async,
    show,
)

__all__ = [
    "answer",
    "apply",
    "cancel",
    "diff",
    "land",
    "load",
    "prove",
    "rerun",
    "resume",
    "retry",
    "revise",
    "run",
    "run_async",
    "show",
]
