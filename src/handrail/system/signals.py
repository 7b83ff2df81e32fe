"""Holding back Ctrl-C and its kin while work is in hand that must not be cut in half."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def signals_deferred(interrupt: threading.Event) -> Iterator[None]:
    """A signal sets `interrupt`, and takes its usual course once the block has ended.

    Poll it with `is_set`. `wait` takes the event's lock, and a handler that broke in just then
    would wait for its own thread.
    """
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        first = not caught  # a second signal can break into `set`, which holds that lock too
        caught.append(number)
        if first:
            interrupt.set()

    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    heeded = [n for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, note) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
