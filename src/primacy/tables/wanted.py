"""What a caller knows of the table that it is after."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Wanted:
    """Without a `header`, columns are named as by `unnamed`, and `width` may give their number.

    `key` tells the name of a column that the table must have, and `identifier` that of a single
    value that labels its rows. They find it among the variables of a MATLAB or R file.
    """

    header: bool = True
    width: int | None = None
    encoding: str | None = None
    key: Callable[[str], bool] | None = None
    identifier: Callable[[str], bool] | None = None


ANY_TABLE = Wanted()


def unnamed(count: int) -> list[str]:
    """The names of columns that have none."""
    return [f"column {number}" for number in range(1, count + 1)]


def unnamed_among(names: list[str]) -> list[str]:
    """The columns of a matrix, or of a file without a header."""
    possible = set(unnamed(len(names))) if "column 1" in names else set()
    return [name for name in names if name in possible]
