"""Progress and notices on standard error.

Library code logs to the `primacy` logger. Progress shows only where that logger lets INFO
through, as it does on the command line.
"""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("primacy")

_SECONDS_BETWEEN_LINES = 15.0


@contextmanager
def quiet() -> Iterator[None]:
    """Hide the progress and warnings of one step among many, whose caller reports on them all."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


@contextmanager
def progress(label: str, total: float, done: int = 0) -> Iterator[Callable[[float], None]]:
    """Yield `advance(amount)`. A terminal gets a bar, and a log file a line now and then."""
    if log.isEnabledFor(logging.INFO) and sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, refresh_per_second=2) as bar:
            task = bar.add_task(escape(label), total=total, completed=done)
            yield lambda amount: bar.advance(task, amount)
        return

    so_far, last_line = float(done), time.monotonic()
    lines: list[tuple[float, float]] = []

    def advance(amount: float) -> None:
        nonlocal so_far, last_line
        so_far += amount
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            lines.append((last_line, so_far))
            # The later half sets the pace, since compiling is slow and an agent's warm-up is fast.
            began, before = lines[(len(lines) - 1) // 2]
            left = _time_left(last_line - began, so_far - before, total - so_far)
            log.info("%s: %.0f%%%s", label, 100 * so_far / total, left)

    yield advance


def _time_left(seconds: float, gained: float, remaining: float) -> str:
    """
    >>> _time_left(60, 10, 90), _time_left(60, 99, 1), _time_left(60, 0, 100)
    (', about 9 min left', '', '')
    """
    minutes = round(seconds * remaining / gained / 60) if gained > 0 else 0
    return f", about {minutes:,} min left" if minutes > 0 else ""
