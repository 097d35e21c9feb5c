"""Random streams by purpose, so that one seed never gives two jobs the same numbers.

A model that replayed the numbers which made its data would share their noise, and so would look
better than it is.
"""

import hashlib

import numpy as np

from primacy.choice.checks import check_seed


def stream(seed: int, *purpose: str | bytes) -> np.random.Generator:
    """A generator that is independent of those for other seeds and purposes.

    A purpose may have several parts, such as a job, a participant's name and their data's bytes.

    >>> stream(0, "search").random() == stream(0, "search").random() != stream(0, "power").random()
    True
    """
    check_seed(seed)
    parts = (part.encode() if isinstance(part, str) else part for part in purpose)
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


def seed_for(seed: int, *purpose: str | bytes) -> int:
    """A seed drawn from `stream`, for a function that takes a seed."""
    return int(stream(seed, *purpose).integers(2**32))
