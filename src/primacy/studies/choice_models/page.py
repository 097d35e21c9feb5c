"""The page of the study `choice-models`."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from primacy.reports.figures import BLUE, GREY, VERMILION, panels
from primacy.reports.page import Block, Page, Plot, Section, Table, with_interval
from primacy.studies.choice_models.entrants import CLAIMS, OURS, RIVALS, SAMPLER, VARIANTS
from primacy.studies.study import StudyResult, Tables

_MODELS = [OURS, *RIVALS, SAMPLER]
_MEASURES = {
    "outcome_primacy": "A_H − A_L",
    "rare_events": "High minus low P_H",
    "first_switch": "First switch",
    "switch_rate": "Switch rate",
}


def page(result: StudyResult) -> Page:
    sections = [
        Section("Scores on the competition set", list(_scores(result.tables))),
        Section("One idea changed at a time", list(_variants(result.tables))),
        Section("The two assumptions of ric", list(_claims(result.tables))),
        Section("Recovery", list(_recovery(result.tables))),
    ]
    lead = f"Is {OURS} both likely and lifelike, and what do its parts say about primacy?"
    return Page("Models of the tournament", lead, sections)


def _scores(tables: Tables) -> Iterator[Block]:
    errors, effort = tables["errors"].set_index("model"), tables["settings"].to_dict("records")[0]
    gaps = with_interval(errors, ".1f", "excess", "low", "high").drop(SAMPLER)
    columns = {"MSD": errors["msd"].map("{:.2f}".format), f"Minus {SAMPLER}": gaps}
    yield Table(
        _named(pd.concat([pd.DataFrame(columns), _likelihoods(tables)], axis=1).reindex(_MODELS)),
        "MSD is the mean squared error of each problem's risky rate, times 1000, when the fits to "
        f"the estimation set play the competition problems. {SAMPLER} has its published "
        "parameters and no likelihood. Held-out loss is the negative log-likelihood of each "
        f"person's blocks, in {effort['folds']} folds. Brackets hold 95% intervals: a paired "
        "bootstrap over problems, and a paired t interval over people.",
    )
    behaviour = tables["behaviour"].query("measure in @_MEASURES")
    people = behaviour[behaviour["model"] == OURS].set_index("measure")
    observed = with_interval(people, ".3f", "people", "people_low", "people_high").rename(_MEASURES)
    yield Table(
        _named(pd.concat([observed.to_frame("People").T, _behaviour(tables).reindex(_MODELS)])),
        f"The fit to each competition person plays their problems freely, {effort['simulations']} "
        "times. A value marked ✗ differs from the people's at p < .05, corrected for the number "
        "of measures.",
    )
    yield Plot(
        "behaviour",
        _behaviour_figure(behaviour),
        "The same values. The band is the people's 95% interval, and crosses mark failures.",
    )


def _variants(tables: Tables) -> Iterator[Block]:
    yield Table(_all_scores(tables, {OURS: OURS} | VARIANTS), "Scored as above.")
    weights = tables["weights"].set_index("quantity")
    columns = {
        "Mean over people": with_interval(weights, ".2f", "estimate", "low", "high"),
        "Median": weights["median"].map("{:z.2f}".format),
    }
    yield Table(_named(pd.DataFrame(columns), "Estimate"))


def _claims(tables: Tables) -> Iterator[Block]:
    caption = "Q-learning with ε-softmax, and values that start at 0. Scored as above."
    yield Table(_all_scores(tables, CLAIMS), caption)


def _all_scores(tables: Tables, models: dict[str, str]) -> pd.DataFrame:
    errors = tables["errors"].set_index("model")["msd"].map("{:.2f}".format).rename("MSD")
    losses = _likelihoods(tables)[["Parameters", "Held-out loss minus ours"]]
    scores = pd.concat([losses, errors, _behaviour(tables)], axis=1)
    return _named(scores.reindex(models.values()).set_axis(list(models)))


def _recovery(tables: Tables) -> Iterator[Block]:
    count = tables["settings"]["recovered_participants"].iloc[0]
    ours = tables["parameter_recovery"].query("model == @OURS").set_index("parameter")
    titles = {"correlation": "Rank correlation", "coverage": "Coverage of 95% intervals"}
    yield Table(
        _named(ours[list(titles)].rename(columns=titles).map("{:.2f}".format), "Parameter"),
        f"{count} simulated participants, with true values from the fits to the estimation set.",
    )
    shares = tables["model_recovery"].pivot_table("share", "simulated", "selected", sort=False)
    names = {model: name for name, model in VARIANTS.items()}
    yield Table(
        _named(shares.rename(index=names, columns=names).map("{:.0%}".format), "Simulated"),
        "The share of each model's simulated participants that BIC gives to each model.",
    )


def _likelihoods(tables: Tables) -> pd.DataFrame:
    rows = tables["likelihoods"].set_index("model")
    columns = {
        "Parameters": rows["free_parameters"].astype(str),
        "Fitted loss": rows["negative_log_likelihood"].map("{:,.0f}".format),
        "Held-out loss": rows["held_out"].map("{:,.0f}".format),
        "Held-out loss minus ours": with_interval(rows, ",.0f", "excess", "low", "high").drop(OURS),
        "People for whom it is lower": rows["better_for"].astype(str).drop(OURS),
    }
    return pd.DataFrame(columns)


def _behaviour(tables: Tables) -> pd.DataFrame:
    rows = tables["behaviour"]
    texts = rows["simulated"].map("{:.3f}".format) + rows["passes"].map({True: "", False: " ✗"})
    wide = rows.assign(text=texts).pivot(index="model", columns="measure", values="text")
    return wide.reindex(columns=list(_MEASURES)).rename(columns=_MEASURES)


def _behaviour_figure(behaviour: pd.DataFrame) -> Figure:
    shown = behaviour[behaviour["model"].isin(_MODELS)].groupby("measure", sort=False)
    with panels(1, len(shown), (2.5, 2.5), sharey=True) as (figure, grid):
        for axes, (measure, rows) in zip(grid, shown, strict=True):
            people = rows.iloc[0]
            axes.axvspan(people["people_low"], people["people_high"], color=GREY, alpha=0.25, lw=0)
            axes.axvline(people["people"], color=GREY)
            for passes, own in rows.groupby("passes"):
                marker, colour = ("o", BLUE) if passes else ("X", VERMILION)
                axes.plot(own["simulated"], own["model"].map(_MODELS.index), marker, color=colour)
            axes.set_xlabel(_MEASURES[str(measure)])
            axes.margins(x=0.1)
        grid[0].set_yticks(range(len(_MODELS)), _MODELS)
        grid[0].invert_yaxis()
    return figure


def _named(table: pd.DataFrame, title: str = "Model") -> pd.DataFrame:
    return table.astype(object).fillna("–").rename_axis(index=title, columns=None).reset_index()
