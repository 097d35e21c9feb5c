"""The rule that turns an effect's 95% interval into a verdict on the claim that it is there."""

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "undecided"


def verdict(low: float, high: float, smallest: float) -> str:
    """An effect that is surely below the `smallest` that matters does not count, even above 0.

    >>> verdict(10, 50, 25), verdict(10, 20, 25), verdict(-10, 50, 25)
    ('holds', 'does not hold', 'undecided')
    """
    if high < smallest:
        return FAILS
    return HOLDS if low > 0 else UNDECIDED
