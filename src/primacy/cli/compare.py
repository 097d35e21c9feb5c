"""`primacy compare`."""

from pathlib import Path

from primacy import choice, reports
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.cli.model_options import USUAL_FITTING, FittingOptions
from primacy.cli.results import paths_of, resumable
from primacy.outputs import publishing


def main(
    data: list[str],
    /,
    out: Path = Path("out/compare"),
    folds: int = 4,
    simulations: int = 20,
    problems: str | None = None,
    overwrite: bool = False,
    fitting: FittingOptions = USUAL_FITTING,
    reading: DataOptions = USUAL_COLUMNS,
) -> None:
    """Audit, measure, fit and compare models (by default the usual ones), in one report.html.

    Example: primacy compare choices.csv --model q-learning ric ric+trace --out comparison

    Args:
        data: Files, folders, or the name tournament.
        out: Folder for the results. An interrupted comparison resumes there.
        folds: Folds for the likelihood of held-out blocks.
        simulations: How often each fitted model plays the whole experiment.
        problems: A table of the true payoffs. By default they are redrawn from those in DATA.
        overwrite: Replace finished results.
    """
    inputs = paths_of([*data, reading.participants, problems])
    with (
        resumable(out) as checkpoints,
        publishing(out, "report.html", "fits.csv", overwrite=overwrite, inputs=inputs) as folder,
    ):
        trials = reading.read(data)
        table = choice.read_problems(problems) if problems else None
        task = choice.task_of(trials, problems=table)
        comparison = choice.compare(
            trials,
            fitting.models("usual", task=task),
            folds=folds,
            simulations=simulations,
            starts=fitting.starts,
            seed=fitting.seed,
            bandit=task,
            checkpoints=checkpoints,
        )
        comparison.save(folder)
        reports.report(comparison, folder)
    print(comparison, out / "report.html", sep="\n\n")
