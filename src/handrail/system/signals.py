"""Holding back Ctrl-C and its kin while work is in hand that must not be cut in half."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def signals_deferred(interrupt: threading.Event) -> Iterator[None]:
    """A signal sets `interrupt`, and takes its usual course once the block has ended."""
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        caught.append(number)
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
