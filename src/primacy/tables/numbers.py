"""Numbers as people type them: decimal commas, grouped thousands, currency and brackets."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined", "."})

_GROUP_MARK = {".": ",", ",": "."}
_SPACING = "[ '\u2019\u00a0\u202f\u2009]"
_SIGN = "[$£¥\u0e3f\u20a0-\u20c0]"  # The range is Unicode's block of currency signs, with €.
# Each rewrites a way of writing an amount, and they apply in this order.
_REWRITES = (
    ("[\u2212\u2013]", "-"),
    (f"^([+(-]?){_SPACING}*{_SIGN}{_SPACING}*", r"\1"),
    (f"^([+(-]?.*[0-9)-]){_SPACING}*{_SIGN}([)]?)$", r"\1\2"),
    (r"^\( *([0-9.,][^()]*?) *\)$", r"-\1"),
    (r"^([0-9.,]*[0-9])-$", r"-\1"),
)
_ACCOUNTING_ZERO = f"{_SIGN}{_SPACING}*-|-{_SPACING}*{_SIGN}"  # Excel shows 0 as `$ -`.
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0xFFE5: ord("¥")}


def is_missing(cells: pd.Series) -> np.ndarray:
    return cells.str.lower().isin(MISSING).to_numpy()


def parse(cells: pd.Series, decimal: str) -> np.ndarray:
    """Each cell's value under this decimal mark, and NaN where it is not a finite number.

    >>> parse(pd.Series(["($1,250.00)", "2.50-", "$ -", "1,00,000", "(-1)"]), ".").tolist()
    [-1250.0, -2.5, 0.0, 100000.0, nan]
    """
    group = f"[{_GROUP_MARK[decimal]}]|{_SPACING}"
    lakhs = "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}(({group})[0-9]{{3}})+{lakhs})"
    pattern = rf"[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?"
    signed = cells if cells.str.isascii().all() else cells.str.translate(_FULL_WIDTH)
    signed = signed.mask(signed.str.fullmatch(_ACCOUNTING_ZERO), "0")
    for written, meant in _REWRITES:
        signed = signed.str.replace(written, meant, regex=True)
    plain = signed.where(signed.str.fullmatch(pattern), "nan").str.replace(group, "", regex=True)
    values = (
        plain.str.replace(decimal, ".").astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    )
    return np.where(np.isfinite(values), values + 0.0, np.nan)  # Adding 0 turns -0 into 0.


def parse_plain(cells: pd.Series) -> np.ndarray | None:
    """The values, many times faster than by `parse`, if all are missing or as programs write."""
    try:
        values = pa.array(cells.mask(is_missing(cells))).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    floats = np.asarray(values) + 0.0
    return floats if np.isfinite(floats).sum() == len(values) - values.null_count else None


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
