"""`primacy fit`."""

from pathlib import Path

from primacy import choice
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
from primacy.progress import log


def main(
    data: list[str],
    /,
    out: Path = Path("out/fit"),
    hierarchical: bool = False,
    intervals: bool = False,
    latents: bool = False,
    overwrite: bool = False,
    fitting: FittingOptions = USUAL_FITTING,
    analysis: MethodOptions = USUAL_METHOD,
    sampler: SamplerOptions = USUAL_SAMPLER,
    reading: DataOptions = USUAL_COLUMNS,
) -> None:
    """Fit choice models to each participant, or test whether groups and conditions differ.

    The default is ric for a bandit, and the usual models for any other task. It writes fits.csv and
    fits.json, and with --method nuts also effects.csv, posterior.nc and report.html.

    Example: primacy fit study.csv --effect 'learning_rate ~ group' --out groups

    Example: primacy fit tournament --model ric arbitrary --bound initial_value=0:30 --out fits

    Args:
        data: Files, folders, or the name tournament.
        out: Folder for the results. An interrupted fit resumes there.
        hierarchical: Also fit by empirical Bayes, into the folder hierarchical, with group.csv.
        intervals: Also write intervals.csv, with 95% profile-likelihood or posterior intervals.
        latents: Also write latents.csv, with values, prediction errors and probabilities by trial.
        overwrite: Replace finished results.
    """
    from primacy.choice.tasks.usual import default_models

    inputs, method = paths_of([*data, reading.participants]), analysis.chosen(sampler)
    sampled = isinstance(method, choice.Nuts)
    shown = ["fits.csv", *["effects.csv", "posterior.nc", "report.html"] * sampled]
    if reading.condition and not analysis.effects:
        log.info("All conditions share one fit. Compare them with --effect '* ~ condition'.")
    with (
        resumable(out) as checkpoints,
        publishing(out, "fits.json", *shown, overwrite=overwrite, inputs=inputs) as folder,
    ):
        trials = reading.read(data)
        fits = choice.fit_models(
            trials,
            fitting.models(default_models(trials), task=trials),
            method=method,
            effects=analysis.effects,
            hierarchical=hierarchical,
            intervals=intervals,
            latents=latents,
            starts=fitting.starts,
            seed=fitting.seed,
            checkpoints=checkpoints,
        )
        fits.save(folder)
        if sampled:
            _write_report(fits, folder)
    print(fits, out / shown[-1], sep="\n\n")
    if failed := [name for name, each in fits.fits.items() if each.doubt]:
        raise PrimacyError(
            f"{', '.join(failed)} did not converge. {out / shown[-1]} says why, and what to try."
        )


def _write_report(fits: "choice.FitSet", folder: Path) -> None:
    """The page is part of the fit's own result, so a later fit without one takes it away."""
    from primacy.reports.choice.groups import page
    from primacy.reports.page import write_page

    write_page(page(fits), folder / "report.html")
