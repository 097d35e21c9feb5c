"""`primacy compare`."""

from pathlib import Path

from primacy import choice, reports
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.cli.model_options import (
    USUAL_FITTING,
    USUAL_METHOD,
    USUAL_SAMPLER,
    FittingOptions,
    MethodOptions,
    SamplerOptions,
)
from primacy.cli.results import paths_of, resumable
from primacy.errors import PrimacyError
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
    analysis: MethodOptions = USUAL_METHOD,
    sampler: SamplerOptions = USUAL_SAMPLER,
    reading: DataOptions = USUAL_COLUMNS,
) -> None:
    """Audit, measure, fit and compare models (by default the usual ones), in one report.html.

    Example: primacy compare choices.csv --model q-learning ric ric+trace --out comparison

    Example: primacy compare study.csv --model q-learning ric --effect 'learning_rate ~ group'

    Args:
        data: Files, folders, or the name tournament.
        out: Folder for the results. An interrupted comparison resumes there.
        folds: Folds for the likelihood of held-out blocks. With nuts, the last of so many parts of
            each condition is held out.
        simulations: How often each fitted model plays the whole experiment.
        problems: A table of the true payoffs. By default they are redrawn from those in DATA.
        overwrite: Replace finished results.
    """
    inputs = paths_of([*data, reading.participants, problems])
    method = analysis.chosen(sampler)
    shown = ["fits.csv", *["effects.csv", "posterior.nc"] * isinstance(method, choice.Nuts)]
    with (
        resumable(out) as checkpoints,
        publishing(out, "report.html", *shown, overwrite=overwrite, inputs=inputs) as folder,
    ):
        trials = reading.read(data)
        table = choice.read_problems(problems) if problems else None
        task = choice.task_of(trials, problems=table)
        comparison = choice.compare(
            trials,
            fitting.models("usual", task=task),
            method=method,
            effects=analysis.effects,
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
    if not comparison.ranked:
        raise PrimacyError(
            f"Too few models converged for a comparison. {out / 'report.html'} says what to try."
        )
