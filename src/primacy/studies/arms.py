"""What the deep RL studies share: run a sweep's arms, and compare them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from primacy import stats
from primacy.errors import InputError, PrimacyError
from primacy.outputs import is_intact, publishing
from primacy.studies.study import Scale, Tables
from primacy.sweeps.definition import Sweep
from primacy.sweeps.results import read_scores
from primacy.sweeps.running import sweep
from primacy.sweeps.sharing import share_starts

Executor = Literal["local", "slurm"]


@dataclass(frozen=True)
class Design:
    """A study at one scale. Arms are named by their labels in the sweep.

    Attributes:
        description: The design in words, for the report.
        contrasts: Pairs of an arm and its baseline.
        published: Quoted values, by the `quantity` that they stand beside in the results.
    """

    description: str
    sweep: Sweep
    contrasts: Sequence[tuple[str, str]]
    published: Mapping[str, float] = field(default_factory=dict)


def runner(design: Callable[[Scale], Design]) -> Callable[..., Tables]:
    """The `run` of a study that only compares the arms of its design."""

    def run(
        out: Path, scale: Scale, *, executor: Executor = "local", overwrite: bool = False
    ) -> Tables:
        return compare_arms(design(scale), out, scale, executor, overwrite)

    return run


def compare_arms(
    design: Design, out: Path, scale: Scale, executor: Executor = "local", overwrite: bool = False
) -> Tables:
    """Train whatever is not finished in `out`, and return the study's tables.

    Their column `agent` is the arm's label, and `algorithm` is sac, drq or spr. Algorithms are
    never pooled, since their scores have different units.
    """
    definition = _saved(design.sweep, out, scale)
    if executor == "local":
        share_starts(definition, out / scale)
    runs = sweep(definition, out / scale, executor=executor, overwrite=overwrite)
    failed = runs[runs["state"] != "finished"]
    if len(failed):
        first = failed.iloc[0]
        raise PrimacyError(
            f"{len(failed)} run(s) did not finish; run the same command to try them again. "
            f"The first is {first['folder']}: {first['message']}"
        )
    algorithms = [_tables_of(own, design) for _, own in runs.groupby("agent", sort=False)]
    tables = {name: pd.concat([each[name] for each in algorithms]) for name in algorithms[0]}
    tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
    tables["design"] = pd.DataFrame({"description": [design.description]})
    return tables | {"results": _results(tables, design.published)}


def _saved(definition: Sweep, out: Path, scale: Scale) -> Sweep:
    """Leave the sweep as a file. Once the user has edited it, only its `[slurm]` is read."""
    file = out / f"{scale}.toml"
    if seen := file.exists():
        definition = replace(definition, slurm=Sweep.read(file).slurm)
    if not seen or is_intact(out, file.name):
        with publishing(out, file.name, overwrite=True, exclusive=False) as folder:
            definition.write(folder / file.name)
    if scale == "paper" and not seen:
        raise InputError(
            f"This scale needs a cluster, so nothing was started. Add a [slurm] table to {file}, "
            "such as `gpus = 1`, and run the command again with --executor slurm."
        )
    return definition


def _tables_of(runs: pd.DataFrame, design: Design) -> Tables:
    scores, order = read_scores(*runs["folder"]), list(dict.fromkeys(runs["label"]))
    pairs = [pair for pair in design.contrasts if pair[0] in order]
    contrasts = stats.mean_difference(scores, pairs=pairs).drop(columns=["group", "missing"])
    tables = {
        "aggregates": stats.aggregate(scores),
        "final_scores": stats.final_scores(scores),
        "learning_curves": stats.learning_curves(scores),
        "sample_efficiency": stats.sample_efficiency(scores),
        "resets": scores.resets,
    }
    return {"contrasts": contrasts} | {
        name: table.sort_values("agent", key=lambda c: c.map(order.index), kind="stable").assign(
            algorithm=runs["agent"].iloc[0]
        )
        for name, table in tables.items()
    }


def _results(tables: Tables, published: Mapping[str, float]) -> pd.DataFrame:
    levels, gains = tables["aggregates"].query("metric == 'iqm'"), tables["contrasts"]
    rows = pd.concat(
        [
            levels.assign(quantity="IQM of " + levels["agent"]),
            gains.assign(quantity=gains["agent"] + " minus " + gains["baseline"]),
        ],
        ignore_index=True,
    )
    rows = rows.assign(published=rows["quantity"].map(published), measured=rows["estimate"])
    return rows[["quantity", "published", "measured", "low", "high"]]
