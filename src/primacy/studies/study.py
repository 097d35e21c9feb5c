"""What a study returns, and how one is run by name."""

from __future__ import annotations

import importlib
import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from primacy.errors import InputError, unknown_name
from primacy.files import write_csv
from primacy.outputs import publishing

if TYPE_CHECKING:
    import pandas as pd

Scale = Literal["small", "paper"]
Tables: TypeAlias = "dict[str, pd.DataFrame]"

# Each study's module, in this package, has `run(out, scale, **options) -> dict of tables`.
# The module of the same name in `primacy.reports.studies` draws it.
STUDIES = {
    "outcome-primacy": "outcome_primacy",
    "choice-models": "choice_models",
    "networks-as-participants": "networks_as_participants",
    "resets": "resets",
    "heavy-priming": "heavy_priming",
    "buffer-transfer": "buffer_transfer",
    "replay-ratio": "replay_ratio",
    "n-step": "n_step",
    "what-to-reset": "what_to_reset",
    "auto-reset": "auto_reset",
}


@dataclass(frozen=True)
class StudyResult:
    """A study's finished tables. `tables["results"]` has `quantity`, `published`, `measured`."""

    study: str
    scale: Scale
    tables: Tables

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write each table to the folder `out`, as a CSV file of its name."""
        with publishing(out, "results.csv", overwrite=overwrite) as folder:
            for name, table in self.tables.items():
                write_csv(folder / f"{name}.csv", table)


def reproduce(
    study: str, out: str | Path, *, scale: Scale = "small", overwrite: bool = False, **options: Any
) -> StudyResult:
    """Run a study, and write each of its tables to `out` as CSV. Finished work there is reused.

    Args:
        overwrite: Discard the runs in `out` whose settings are no longer the study's.
        options: `executor` for a deep RL study, and `mask_zero_filled` for one on the tournament.
    """
    with publishing(out, "results.csv", overwrite=True) as folder:
        result = run_study(study, Path(out), scale, overwrite, options)
        result.save(folder)
    return result


def run_study(
    study: str, out: Path, scale: Scale, overwrite: bool, options: dict[str, Any]
) -> StudyResult:
    """`reproduce` without writing the tables. The study keeps its unfinished work in `out`."""
    if study not in STUDIES:
        raise unknown_name("study", study, STUDIES)
    if scale not in ("small", "paper"):
        raise unknown_name("scale", scale, ["small", "paper"])
    run = importlib.import_module(f"primacy.studies.{STUDIES[study]}").run
    takes = inspect.signature(run).parameters.keys()
    options |= {"overwrite": overwrite} if "overwrite" in takes else {}
    for option in options.keys() - takes:
        raise InputError(f"The study {study} has no option --{option.replace('_', '-')}.")
    return StudyResult(study, scale, run(out, scale, **options))
