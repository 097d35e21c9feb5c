"""Independent simulations side by side. Each has its own seed, so their order cannot matter."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from primacy.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# A simulation already spreads over the cores. These fill the gaps in which it compiles or counts.
_THREADS = 2


def in_parallel(
    label: str, work: Callable[[Item], Result], items: Collection[Item]
) -> list[Result]:
    results, pool = [], ThreadPoolExecutor(_THREADS)
    try:
        with progress(label, len(items)) as advance:
            for result in pool.map(work, items):
                results.append(result)
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    return results
