"""`primacy fit`."""

from pathlib import Path

from primacy import choice
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.cli.model_options import USUAL_FITTING, FittingOptions
from primacy.cli.results import FIT, replacing, resumable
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

    from primacy.choice.inference.hierarchical import check_enough

    models = fitting.models("ric")
    with replacing(out, FIT, data, overwrite), resumable(out) as checkpoints:
        trials, search = reading.read(data), {"starts": fitting.starts, "seed": fitting.seed}
        if hierarchical:
            check_enough(len(trials.participants))
        fits = [choice.fit(trials, model, checkpoints=checkpoints, **search) for model in models]
        # Nothing is written until all is computed, so that an interrupted run can be repeated.
        pooled = [choice.fit_hierarchical(each) for each in fits if hierarchical]
        tables = {}
        if intervals:
            tables["intervals.csv"] = pd.concat(map(choice.profile_intervals, fits))
        if latents:
            by_model = {each.model.name: choice.latent_variables(each) for each in fits}
            tables["latents.csv"] = pd.concat(by_model, names=["model", "row"]).reset_index()
        if pooled:
            choice.save_fits(pooled, out / "hierarchical")
            tables["hierarchical/group.csv"] = pd.concat(each.group for each in pooled)
        for name, table in tables.items():
            write_csv(out / name, table)
        saved = choice.save_fits(fits, out)
    print(*fits, saved, sep="\n\n")
