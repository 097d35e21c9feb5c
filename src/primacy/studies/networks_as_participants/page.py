"""The page of the study `networks-as-participants`."""

import pandas as pd
from matplotlib.figure import Figure

from primacy.reports.figures import BLACK, COLOURS, GREY, line_with_band, panels
from primacy.reports.page import Notice, Page, Plot, Section, Table, with_interval
from primacy.studies.networks_as_participants.learners import PEOPLE
from primacy.studies.networks_as_participants.orders import STAKE
from primacy.studies.networks_as_participants.playing import FITTED
from primacy.studies.study import StudyResult

_DASHES = ("-", "--", "-.", ":")


def page(result: StudyResult) -> Page:
    tables = result.tables
    effort, firsts = tables["settings"].iloc[0], tables["orders"].query("outcome == 1")
    influence = Plot(
        "influence",
        _curves(
            tables["influence"],
            ["outcome", "difference", "low", "high"],
            "Risky outcome, n",
            "After high minus low",
        ),
        "How much more often the risky option is chosen after its n-th outcome was high. Each "
        f"simulated curve is the mean of {effort['simulations']} simulations of the people's "
        "experiment. Bands are the 95% intervals of one experiment.",
    )
    orders = Plot(
        "orders",
        _curves(
            firsts,
            ["outcomes", "weight", "low", "high"],
            "Risky outcomes in all",
            "Extra weight of the first",
        ),
        f"Both options are forced in turn, and the risky one pays {STAKE:g} as often as "
        f"−{STAKE:g}, in {effort['orders']:,} random orders. An outcome's extra weight is the "
        "slope of the final value on it, less the mean slope. A learner that ignores order lies "
        "at 0.",
    )
    summary = Table(
        _summary(tables["influence"], firsts, tables["fits"]),
        "Brackets hold 95% intervals; those of free play are for one experiment. Weights are "
        f"from the forced orders. α is the median exponent of {FITTED}, fitted to "
        f"{effort['fitted_participants']} participants: 1 is a running mean, less favours recent "
        "outcomes, and more favours early ones.",
    )
    sections = [
        Section(
            "Playing freely", [Notice("All learners but the people are simulated."), influence]
        ),
        Section("The same outcomes in different orders", [orders]),
        Section("Every learner", [summary]),
    ]
    lead = "Do small replay-based Q-networks show the people's outcome primacy, and if so, why?"
    return Page("Networks as participants", lead, sections)


def _curves(table: pd.DataFrame, columns: list[str], across: str, up: str) -> Figure:
    groups = table.groupby("group", sort=False)
    with panels(1, len(groups), (2.6, 3.4), sharey=True) as (figure, grid):
        for axes, (title, group) in zip(grid, groups, strict=True):
            names = [name for name in group["learner"].unique() if name != PEOPLE]
            for name, own in group.groupby("learner", sort=False):
                index = names.index(name) if name in names else 0
                style = {"color": COLOURS[index] if name in names else BLACK, "ls": _DASHES[index]}
                line_with_band(axes, *own[columns].to_numpy().T, label=name, **style)
            axes.axhline(0, color=GREY, linewidth=0.8)
            axes.set(title=title, xlabel=across, xticks=table[columns[0]].unique())
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22))
        grid[0].set_ylabel(up)
    return figure


def _summary(influence: pd.DataFrame, orders: pd.DataFrame, fits: pd.DataFrame) -> pd.DataFrame:
    def at(table: pd.DataFrame, outcome: int, *columns: str) -> pd.Series:
        rows = table[table["outcome"] == outcome].set_index("learner")
        return with_interval(rows, ".3f", *columns)

    exponents = fits.groupby("learner", sort=False)["rate_exponent"].median()
    columns = {
        "A_H − A_L": at(influence, 1, "difference", "low", "high"),
        "First minus fifth outcome": at(
            influence, 5, "first_minus_this", "first_minus_this_low", "first_minus_this_high"
        ),
        **{
            f"Extra weight of the first of {n}": at(own, 1, "weight", "low", "high")
            for n, own in orders.groupby("outcomes")
            if n in (2, orders["outcomes"].max())
        },
        "α": exponents.map("{:.2f}".format),
    }
    table = pd.DataFrame(columns, index=exponents.index).fillna("–")
    return table.rename_axis("Learner").reset_index()
