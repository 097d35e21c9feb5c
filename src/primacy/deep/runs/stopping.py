"""Turning Ctrl-C and SIGTERM into a request that the loop answers at a safe point."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """An event that the signals set. Only the main thread can receive them."""
    stop = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def raise_if_stopped(stop: threading.Event) -> None:
    """Answer a stop request. Call it only where every run is whole and can be saved."""
    if stop.is_set():
        raise KeyboardInterrupt
