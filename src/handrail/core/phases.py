"""The phases of a run, and the one table of what moves it between them."""

from enum import Enum, auto


class Phase(Enum):
    NEW = auto()
    WORKING = auto()  # its steps run, or wait for a reply, a block or a timer
    CANCELLING = auto()  # its lanes unwind, and start nothing
    COMPENSATING = auto()  # outside effects are undone, which nothing may interrupt
    ENDED = auto()  # succeeded, failed or cancelled


class Cause(Enum):
    START = auto()
    CANCEL = auto()  # a person's
    RETRY = auto()  # a person's
    STEPS_ENDED = auto()
    COMPENSATED = auto()  # all that was owed has been tried, which may be nothing
    REWOUND = auto()


# What is not listed cannot happen; a person's request for it is ignored.
TRANSITIONS = {
    (Phase.NEW, Cause.START): Phase.WORKING,
    (Phase.WORKING, Cause.CANCEL): Phase.CANCELLING,
    (Phase.WORKING, Cause.STEPS_ENDED): Phase.COMPENSATING,
    (Phase.CANCELLING, Cause.STEPS_ENDED): Phase.COMPENSATING,
    (Phase.COMPENSATING, Cause.COMPENSATED): Phase.ENDED,
    # Either request first tries again any compensation that failed. Only a retry then goes on.
    (Phase.ENDED, Cause.CANCEL): Phase.COMPENSATING,
    (Phase.ENDED, Cause.RETRY): Phase.COMPENSATING,
    (Phase.COMPENSATING, Cause.REWOUND): Phase.WORKING,
}
