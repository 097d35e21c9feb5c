"""What a study returns, and how one is run by name."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from primacy.errors import InputError, unknown_name
from primacy.files import write_csv
from primacy.outputs import publishing

if TYPE_CHECKING:
    import pandas as pd

    from primacy.reports.page import Page

Scale = Literal["small", "paper"]
Tables: TypeAlias = "dict[str, pd.DataFrame]"

# A study is a folder of this package. It has `run(out, scale, **options) -> dict of tables`,
# and a module `page` with `page(result) -> Page`.
STUDIES = {
    each.name.replace("_", "-"): f"{__package__}.{each.name}"
    for each in pkgutil.iter_modules([str(Path(__file__).parent)])
    if each.ispkg
}


@dataclass(frozen=True)
class StudyResult:
    """A study's finished tables. `tables["results"]` has `quantity`, `published`, `measured`."""

    study: str
    scale: Scale
    tables: Tables

    def page(self) -> Page:
        """What `reports.report` writes."""
        return importlib.import_module(f"{STUDIES[self.study]}.page").page(self)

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
    run = importlib.import_module(STUDIES[study]).run
    takes = inspect.signature(run).parameters.keys()
    options |= {"overwrite": overwrite} if "overwrite" in takes else {}
    if unknown := options.keys() - takes:
        raise InputError(f"The study {study} has no option --{min(unknown).replace('_', '-')}.")
    return StudyResult(study, scale, run(out, scale, **options))
