"""`primacy sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from primacy import studies
from primacy.errors import PrimacyError

if TYPE_CHECKING:
    import pandas as pd


def main(
    file: Path,
    /,
    out: Path | None = None,
    executor: Literal["local", "slurm"] = "local",
    workers: int | None = None,
    together: int | None = None,
    dry_run: bool = False,
    status: bool = False,
    overwrite: bool = False,
) -> None:
    """Train every run of a sweep file. The same command resumes, and skips finished runs.

    Example: primacy sweep resets.toml --out out/resets

    Args:
        file: A TOML file that gives agents, tasks and seeds, and optionally preset and the tables
            settings, per_task, grid, arms and slurm. help(studies.Sweep) describes them.
        out: Folder for the runs; by default, out/ and the file's name.
        executor: Run on this machine, or as a Slurm job array.
        workers: Local processes; by default one a core as far as memory allows, or one a GPU.
        together: Seeds that train vectorised in one process; by default 1 on a CPU. On GPUs
            they are spread first, and then share as far as memory allows.
        dry_run: Check everything and estimate time and memory, without training.
        status: Show the state of each run, without training.
        overwrite: Discard the runs whose settings have changed. Others are kept.
    """
    folder = out or Path("out") / file.stem
    if dry_run:
        _print_estimate(studies.sweep_estimate(file, folder))
    elif status:
        _print_states(studies.sweep_states(file, folder))
    else:
        states = studies.sweep(
            file, folder, executor=executor, workers=workers, together=together, overwrite=overwrite
        )
        _print_states(states)
        if unfinished := (states["state"] != "finished").sum():
            raise PrimacyError(
                f"{unfinished} run(s) did not finish; see log.txt in their folders. "
                "The same command tries them again."
            )
        print(f'Next: primacy report "{folder}"')


def _print_states(states: "pd.DataFrame") -> None:
    shown = states.sort_values(["label", "task", "seed"])
    print(shown[["label", "task", "seed", "state", "env_step", "steps"]].to_string(index=False))
    for run in shown[shown["message"] != ""].itertuples():
        print(f"{run.folder}: {run.message}")
    print(", ".join(f"{count} {state}" for state, count in states["state"].value_counts().items()))


def _print_estimate(runs: "pd.DataFrame") -> None:
    left = runs.assign(left=runs["state"] != "finished").groupby(["label", "task"], as_index=False)
    table = left.agg(
        runs=("seed", "size"),
        left=("left", "sum"),
        hours=("hours", "sum"),
        memory_gb=("memory_gb", "max"),
    )
    print(table.to_string(index=False, float_format="{:,.2f}".format))
    hours = runs["hours"].sum()
    time = f"{hours:,.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
    print(
        f"{table['left'].sum()} of {len(runs)} runs are left: about {time} for one worker, "
        f"with up to {runs['memory_gb'].max():.1f} GB of memory a worker."
    )
