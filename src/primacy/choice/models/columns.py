"""The user's own columns, as the numbers that a model reads."""

import numpy as np
import pandas as pd

from primacy.choice.models.model import Model
from primacy.choice.trials import as_labels
from primacy.errors import InputError


def read_columns(
    model: Model, frame: pd.DataFrame, covariates: pd.DataFrame | None = None
) -> dict[str, np.ndarray]:
    """Each of the model's `columns`, with a number for every row of `frame`.

    A column is one of `frame`, or of `covariates`, which is indexed by participant. Only a missed
    trial may leave it empty, and then it reads as 0.
    """
    covariates = pd.DataFrame() if covariates is None else covariates
    return {entry: _read(model, entry, frame, covariates) for entry in model.columns}


def _read(model: Model, entry: str, frame: pd.DataFrame, covariates: pd.DataFrame) -> np.ndarray:
    known = [*frame.columns, *covariates.columns]
    name, _, label = (entry, "", "") if entry in known else entry.partition("=")
    reads = f"{model.name} reads the column {name!r}"
    if name not in known:
        raise InputError(f"{reads}, and these trials have only {', '.join(map(str, known))}.")
    column = frame[name] if name in frame else frame["participant"].map(covariates[name])
    needed = frame["choice"].notna().to_numpy() if "choice" in frame else True
    if (empty := column.isna().to_numpy() & needed).any():
        row = frame.index[empty.argmax()]
        raise InputError(f"{reads}, which is empty in the row with index {row}. Fill it in.")
    if label:
        labels = as_labels(column)
        if not (matches := (labels == label).to_numpy(float)).any():
            found = ", ".join(sorted(labels.dropna().unique())[:10])
            raise InputError(f"{reads} for the label {label!r}, and it holds only {found}.")
        return matches
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if (wrong := ~np.isfinite(numbers) & column.notna().to_numpy()).any():
        text = column.iloc[wrong.argmax()]
        raise InputError(
            f"{reads} as finite numbers, and it holds '{text}'. To read a label as 1 or 0, "
            f"declare the column as '{name}={text}'."
        )
    return np.nan_to_num(numbers)
