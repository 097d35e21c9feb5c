"""Refusing impossible settings before any work starts."""

from numbers import Integral

from primacy.errors import InputError


def check_count(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}; got {value!r}.")


def check_seed(seed: object) -> None:
    check_count("seed", seed, 0, 2**32 - 1)
