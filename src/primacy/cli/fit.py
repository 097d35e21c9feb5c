"""`primacy fit`."""

from pathlib import Path

from primacy import choice
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.cli.model_options import USUAL_FITTING, FittingOptions, resumable
from primacy.files import write_csv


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
    """Fit choice models (by default ric) to each participant. Writes fits.csv and fits.json.

    Example: primacy fit tournament --model ric arbitrary --bound initial_value=0:30 --out fits

    Args:
        data: Files, folders, or the name tournament.
        out: Folder for the results. An interrupted fit resumes there.
        hierarchical: Also fit by empirical Bayes, into the folder hierarchical, with group.csv.
        intervals: Also write intervals.csv, with 95% profile-likelihood intervals.
        latents: Also write latents.csv, with values, prediction errors and probabilities by trial.
        overwrite: Replace finished results.
    """
    import pandas as pd

    models = fitting.models("ric")
    with resumable(
        out, "fits.csv", "intervals.csv", "latents.csv", overwrite=overwrite
    ) as checkpoints:
        trials, search = reading.read(data), {"starts": fitting.starts, "seed": fitting.seed}
        fits = [choice.fit(trials, model, checkpoints=checkpoints, **search) for model in models]
        if hierarchical:
            pooled = [choice.fit_hierarchical(each) for each in fits]
            folder = choice.save_fits(pooled, out / "hierarchical").parent
            write_csv(folder / "group.csv", pd.concat(each.group for each in pooled))
        if intervals:
            write_csv(out / "intervals.csv", pd.concat(map(choice.profile_intervals, fits)))
        if latents:
            by_model = {each.model.name: choice.latent_variables(each) for each in fits}
            write_csv(
                out / "latents.csv", pd.concat(by_model, names=["model", "row"]).reset_index()
            )
        print(*fits, choice.save_fits(fits, out), sep="\n\n")
