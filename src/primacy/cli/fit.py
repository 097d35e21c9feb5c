"""`primacy fit`."""

from pathlib import Path

from primacy import choice
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.cli.model_options import USUAL_FITTING, FittingOptions
from primacy.cli.results import paths_of, resumable
from primacy.outputs import publishing


def main(
    data: list[str],
    /,
    out: Path = Path("out/fit"),
    hierarchical: bool = False,
    intervals: bool = False,
    latents: bool = False,
    overwrite: bool = False,
    fitting: FittingOptions = USUAL_FITTING,
    reading: DataOptions = USUAL_COLUMNS,
) -> None:
    """Fit choice models to each participant. Writes fits.csv and fits.json.

    The default is ric for a bandit, and the usual models for any other task.

    Example: primacy fit tournament --model ric arbitrary --bound initial_value=0:30 --out fits

    Args:
        data: Files, folders, or the name tournament.
        out: Folder for the results. An interrupted fit resumes there.
        hierarchical: Also fit by empirical Bayes, into the folder hierarchical, with group.csv.
        intervals: Also write intervals.csv, with 95% profile-likelihood intervals.
        latents: Also write latents.csv, with values, prediction errors and probabilities by trial.
        overwrite: Replace finished results.
    """
    from primacy.choice.inference.fit_set import default_models

    inputs = paths_of([*data, reading.participants])
    with (
        resumable(out) as checkpoints,
        publishing(out, "fits.json", "fits.csv", overwrite=overwrite, inputs=inputs) as folder,
    ):
        trials = reading.read(data)
        fits = choice.fit_models(
            trials,
            fitting.models(default_models(trials), task=trials),
            hierarchical=hierarchical,
            intervals=intervals,
            latents=latents,
            starts=fitting.starts,
            seed=fitting.seed,
            checkpoints=checkpoints,
        )
        fits.save(folder)
    print(fits, out / "fits.csv", sep="\n\n")
