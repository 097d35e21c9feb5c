"""`primacy simulate`."""

from pathlib import Path
from typing import Annotated

import tyro

from primacy import choice
from primacy.cli.data_options import USUAL_COLUMNS, DataOptions
from primacy.cli.design_options import USUAL_DESIGN, DesignOptions
from primacy.cli.model_options import Names, flat
from primacy.cli.results import SIMULATE, replacing
from primacy.files import write_csv


def main(
    data: tuple[str, ...] = (),
    /,
    model: str | None = None,
    fix: Annotated[Names, tyro.conf.arg(metavar="NAME=VALUE")] = (),
    fits: Path | None = None,
    out: Path = Path("out/simulate"),
    seed: int = 0,
    overwrite: bool = False,
    design: DesignOptions = USUAL_DESIGN,
    reading: DataOptions = USUAL_COLUMNS,
) -> None:
    """Let a model play bandit problems. Writes trials.csv, parameters.csv and report.html.

    Example: primacy simulate --fix learning_rate=0.4 inverse_temperature=52 exploration=0.2

    Example: primacy simulate tournament --fits fits/fits.csv --model ric --out simulated

    Args:
        data: Files, folders or the name tournament, whose experiment is to be repeated.
        model: The model, as for fit. By default ric, or the only one in --fits.
        fix: A parameter's value for everyone. It overrides --fits.
        fits: A fits.csv, or any table with a participant and a column a parameter.
        out: Folder for the results.
        seed: Seed of the choices, the payoffs and any drawn problems.
        overwrite: Replace finished results.
    """
    from primacy.choice.simulation.casting import parameter_table, players
    from primacy.reports.choice.simulation import page
    from primacy.reports.page import write_page

    with replacing(out, SIMULATE, [*data, design.problems, fits], overwrite):
        player, estimates = players(model, fits, flat(fix))
        names = [] if estimates is None else list(estimates.index)
        bandit = design.bandit(reading.read(data) if data else None, seed, names)
        trials = choice.simulate(player, bandit, estimates, seed=seed)
        parameters = parameter_table(player, bandit, estimates)
        report = page(
            choice.analyze(trials, seed=seed), player, parameters, bandit.payoff_description, seed
        )
        if (problems := design.table(bool(data), seed)) is not None:
            write_csv(out / "problems.csv", problems)
        write_csv(out / "parameters.csv", parameters.reset_index().assign(model=player.name))
        write_csv(out / "trials.csv", trials.frame)
        write_page(report, out / "report.html")
    print(f"Simulated {trials.describe()}.", out / "report.html", sep="\n")
