"""What the modelling pages share: the figure of estimates, and the methods of a fit."""

from collections.abc import Iterable
from importlib.metadata import version

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from primacy.choice.inference.fitted import Fit
from primacy.choice.models.parameters import Parameter
from primacy.reports.figures import BLUE, panels


def methods(fits: Iterable[Fit]) -> str:
    """Sentences that state the models, their bounds and the search."""
    first, *others = fits
    return (
        f"{' '.join(each.describe() for each in (first, *others))} Each model was fitted to each "
        f"participant by maximum likelihood, with primacy {version('primacy')} and JAX "
        f"{version('jax')}: {first.starts} gradient descents from the best points of a screen of "
        f"the whole range, followed by finer screens (seed {first.seed}). Missed and forced trials "
        "did not count towards the likelihood."
    )


def mark_range(axes: Axes, parameter: Parameter, sides: str = "x") -> None:
    """Label axes that run over positions from 0 to 1 with the parameter's own values."""
    positions = np.linspace(0, 1, 3 if parameter.scale == "log" else 5)
    values = parameter.value_at(positions)
    if parameter.scale != "log":
        values = values.round(2 - int(np.floor(np.log10(parameter.high - parameter.low) + 0.5)))
    labels = [f"{float(f'{value:.2g}'):g}" for value in values]
    for side in sides:
        getattr(axes, f"{side}axis").set_ticks(positions, labels)


def estimates_figure(fitted: Fit) -> Figure:
    """A histogram for each free parameter, on the scale on which it was searched."""
    free = fitted.model.free
    columns = min(len(free), 3 if len(free) in (5, 6) else 4)
    with panels(-(-len(free) // columns), columns, size=(2.3, 2)) as (figure, all_axes):
        for axes, parameter in zip(all_axes, free, strict=False):
            positions = parameter.position_of(fitted.estimates[parameter.name].to_numpy())
            axes.hist(positions, np.linspace(0, 1, 21), color=BLUE)
            axes.set_xlabel(parameter.name)
            axes.yaxis.get_major_locator().set_params(integer=True)
            mark_range(axes, parameter)
        all_axes[0].set_ylabel("Participants")
        for axes in all_axes[len(free) :]:
            axes.remove()
    return figure
