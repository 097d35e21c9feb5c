"""Scores from files, folders and data frames that primacy's own training did not write."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from primacy.errors import InputError
from primacy.stats.score_tables import read_score_table
from primacy.stats.scores import Scores
from primacy.tables.reading import table_files


def read_sources(
    sources: Sequence[str | Path | pd.DataFrame], columns: Mapping[str, str] | None = None
) -> list[Scores]:
    """One `Scores` for each table, to be joined."""
    parts = []
    for source in sources:
        if isinstance(source, pd.DataFrame) or not Path(source).is_dir():
            parts.append(read_score_table(source, columns))
        elif files := table_files(Path(source)):
            parts += [read_score_table(file, columns) for file in files]
        else:
            raise InputError(f"{source} holds no run folder and no table. Check the path.")
    return parts
