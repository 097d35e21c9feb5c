"""Numbers as people type them: decimal commas, grouped thousands, currency and minus signs."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", "."})

_GROUP_MARK = {".": ",", ",": "."}
_SPACING = "[ '\u2019\u00a0\u202f\u2009]"
_CURRENCY = f"^([+-]?)[$€£¥] ?|{_SPACING}?[$€£¥]$"


def is_missing(cells: pd.Series) -> np.ndarray:
    return cells.str.lower().isin(MISSING).to_numpy()


def parse(cells: pd.Series, decimal: str) -> np.ndarray:
    """Each cell's value under this decimal mark, and NaN where it is not a finite number."""
    group = f"[{_GROUP_MARK[decimal]}]|{_SPACING}"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}(({group})[0-9]{{3}})+)"
    pattern = rf"[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"
    signed = cells.str.replace("[\u2212\u2013]", "-", regex=True)
    signed = signed.str.replace(_CURRENCY, r"\1", regex=True)
    plain = signed.where(signed.str.fullmatch(pattern), "nan").str.replace(group, "", regex=True)
    values = (
        plain.str.replace(decimal, ".").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    )
    return np.where(np.isfinite(values), values + 0.0, np.nan)  # Adding 0 turns -0 into 0.


def evident_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark under which more cells are numbers, if there is one.

    >>> evident_decimal(["1,234", "0,5"]), evident_decimal(["1,234", "12"])
    (',', None)
    """
    marked = pd.Series([cell for cell in cells if "." in cell or "," in cell], dtype="str")
    point, comma = (np.isfinite(parse(marked, mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def stored_decimals(cells: Iterable[str]) -> dict[str, str]:
    """`Source.decimal` where stored numbers, which we write with a point, may mix with text."""
    return {None: {".": "."}, ".": {".": ".", ",": "."}, ",": {",": ","}}[evident_decimal(cells)]
