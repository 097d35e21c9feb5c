"""Rows of different people or blocks that would pass for one run of trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from primacy.choice.reading.columns import is_jspsych
from primacy.choice.reading.labels import groups_of
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError
from primacy.tables.nested import AXES, ELEMENTS
from primacy.tables.table import Table


def refuse_pooled_runs(table: Table, settings: Settings) -> None:
    """Hosts of jsPsych experiments put everyone in one file, and call each visit a run."""
    if settings.participant is None and is_jspsych(table) and "run_id" in table.cells:
        runs = (
            table.cells["run_id"]
            .mask(table.missing("run_id"))
            .groupby(table.source_of_row)
            .nunique()
        )
        if runs.max() > 1:
            raise InputError(
                f"{table.sources[int(runs.idxmax())].name}: no column names the participant, and "
                f"'run_id' has {runs.max():,} values. If they are people, pass --participant "
                "run_id. If they are one person's runs, pass --participant file."
            )


def refuse_unexplained_axes(table: Table, group: np.ndarray, settings: Settings) -> None:
    """An array does not say which of its axes are people, blocks and trials."""

    def changing(axes: Sequence[str]) -> list[str]:
        found = (name for name in axes if name in table.cells)
        return [name for name in found if groups_of(group, table.cells[name]).max() > group.max()]

    elements, axes = changing(ELEMENTS) if settings.block is None else [], changing(AXES)
    if elements or len(axes) > 1:
        sizes = {name.replace(" ", "_"): table.cells[name].nunique() for name in elements + axes}
        raise InputError(
            f"{table.name}: nothing says what these count: "
            f"{', '.join(f'{name} (1 to {size:,})' for name, size in sizes.items())}. Give each to "
            f"--participant, --block or --trial, as in --participant {next(iter(sizes))}"
            f"{', or pass --block none if learning carries across them' * bool(elements)}."
        )


def refuse_namesakes(table: Table, person: pd.Series, group: np.ndarray) -> None:
    """Files of different groups may each number their participants from 1."""
    files = pd.Series(table.source_of_row)
    if len(table.sources) == 1 or person.groupby(files).nunique().min() == 1:
        return
    if (split := files != files.groupby(group).transform("first")).any():
        raise InputError(
            f"{table.place(int(split.argmax()))}: participant {person[split.argmax()]!r} is also "
            "in another file. If they are different people, add file to --participant. If learning "
            "starts afresh there, add file to --block. If it goes on, pass --trial none."
        )
