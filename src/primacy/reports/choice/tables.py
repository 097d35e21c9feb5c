"""Tables of results as a reader should see them."""

import pandas as pd

from primacy.reports.page import Table

_CAPITALS = {"aic": "AIC", "bic": "BIC", "rmse": "RMSE", "delta": "Δ", "sd": "SD", "ess": "ESS"}


def table(frame: pd.DataFrame, caption: str) -> Table:
    """A table with its headings in words."""
    words = {name: " ".join(_CAPITALS.get(w, w) for w in name.split("_")) for name in frame.columns}
    unsigned = {name: frame[name] + 0.0 for name in frame.select_dtypes(float)}  # No "-0".
    return Table(frame.assign(**unsigned).rename(columns=words), caption)
