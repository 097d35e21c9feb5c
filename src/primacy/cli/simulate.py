"""`primacy simulate`."""

from pathlib import Path
from typing import Annotated

import tyro

from primacy import choice, reports
from primacy.cli.design_options import (
    USUAL_DESIGN,
    USUAL_REPLAY,
    DesignOptions,
    ReplayOptions,
    with_participants,
)
from primacy.cli.model_options import Names, flat
from primacy.cli.results import paths_of
from primacy.outputs import publishing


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
    reading: ReplayOptions = USUAL_REPLAY,
) -> None:
    """Let a model play a task. Writes trials.csv, parameters.csv and report.html.

    Example: primacy simulate --fix learning_rate=0.4 inverse_temperature=52 exploration=0.2

    Example: primacy simulate --task reversal --set criterion=8 --model chance

    Example: primacy simulate tournament --fits fits/fits.csv --model ric --out simulated

    Args:
        data: Files, folders or the name tournament, whose experiment is to be repeated.
        model: The model, as for fit. By default ric, or the only one in --fits.
        fix: A parameter's value for everyone. It overrides --fits.
        fits: The folder of a fit, a fits.csv, or any table with a participant and a column a
            parameter. The folder of a fit by nuts gives one draw from its posterior; with
            within-person effects, give the DATA that were fitted too.
        out: Folder for the results.
        seed: Seed of the choices, the payoffs and any drawn problems.
        overwrite: Replace finished results.
    """
    from primacy.choice.inference.storage import fits_file
    from primacy.choice.simulation.stored import players

    design, reading = with_participants(design, reading)
    inputs = paths_of([*data, reading.participants, design.problems, fits and fits_file(fits)])
    with publishing(out, "report.html", "trials.csv", overwrite=overwrite, inputs=inputs) as folder:
        trials = reading.read_if_given(data)
        player, names, parameters = players(model, fits, flat(fix), trials)
        task = design.task(trials, reading.task, seed, names)
        simulation = choice.simulate_and_analyze(player, task, parameters, seed=seed)
        simulation.save(folder)
        reports.report(simulation, folder)
    print(simulation, out / "report.html", sep="\n")
