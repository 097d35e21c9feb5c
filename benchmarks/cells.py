"""How the benchmarks' tables show repeated measurements."""

import statistics
from collections.abc import Collection


def spread(values: Collection[float], digits: int) -> str:
    """The median, and then the range in brackets."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"
