"""From files, folders and data frames to `Trials`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from primacy.choice.tournament import read_tournament
from primacy.choice.trials import Trials

Data = str | Path | pd.DataFrame | Sequence[str | Path]


def read_trials(source: Data, risky: str | None = None, mask_zero_filled: bool = False) -> Trials:
    """Read files, a data frame or the name `tournament`."""
    if isinstance(source, pd.DataFrame):
        return Trials(source, risky=risky)
    paths = [source] if isinstance(source, str | Path) else list(source)
    if list(map(str, paths)) == ["tournament"]:
        return read_tournament(mask_zero_filled)
    labels = dict.fromkeys(["participant", "block", "problem", "choice"], "str")
    frame = pd.concat([pd.read_csv(path, dtype=labels) for path in paths], ignore_index=True)
    return Trials(frame, risky=risky)
