"""The page of the study `first-outcomes`."""

from collections.abc import Iterator

import pandas as pd

from primacy.reports.page import Block, Notice, Page, Plot, Section, Table, with_interval
from primacy.studies.first_outcomes import design
from primacy.studies.first_outcomes.forest import forest
from primacy.studies.first_outcomes.openings import TRIALS_AN_OPTION
from primacy.studies.first_outcomes.summaries import INTERVAL, POOLED
from primacy.studies.study import StudyResult, Tables


def page(result: StudyResult) -> Page:
    tables = result.tables
    sections = [
        Section("The first outcome", list(_first_outcome(tables))),
        Section("Simulated controls", list(_controls(tables))),
    ]
    if "gains" in tables:
        sections.append(Section("Does anchored-habit carry over?", list(_prediction(tables))))
    return Page("First outcomes across tasks", _lead(tables["verdicts"]), sections)


def _lead(verdicts: pd.DataFrame) -> str:
    pooled = verdicts[verdicts["data_set"] == POOLED]
    if pooled.empty:
        return "Does the first outcome carry extra weight? Too few data sets are here to pool them."
    return (
        "Does the first outcome carry extra weight beyond one tournament? Pooled over the other "
        f"data sets it is {with_interval(pooled, '.2f', *INTERVAL).item()}, where 0 is none and 1 "
        f"is the model of Shteingart et al. (2013). Verdict: {pooled['verdict'].item()}."
    )


def _first_outcome(tables: Tables) -> Iterator[Block]:
    listed, verdicts = (tables[name].set_index("data_set") for name in ("data_sets", "verdicts"))
    for name, remedy in listed["skipped"].dropna().items():
        yield Notice(f"{name} was skipped, as it is not in the cache. {remedy}")
    yield Plot(
        "forest",
        forest(tables["weights"], tables["tests"], _titles(tables)),
        "95% intervals. On the left, grey is the mean interval of the simulated experiments. On "
        "the right it is that of one, and lies below 0 where the fitted people favour recent "
        "outcomes. The pooled row leaves out the tournament of Erev et al.",
    )
    tests = tables["tests"].query("data == @design.PEOPLE").set_index("data_set")
    points = with_interval(100 * tests[INTERVAL].dropna(), ".1f", *INTERVAL)
    placebos = tables["placebos"].set_index("data_set")
    columns = {
        "Task": listed["task"],
        "People": listed["people"].astype(str),
        "Extra weight": with_interval(verdicts, ".2f", *INTERVAL),
        "Verdict": verdicts["verdict"],
        "Placebo": with_interval(placebos, ".2f", *INTERVAL),
        "First minus second, points": points,
    }
    yield Table(
        _titled(pd.DataFrame(columns), tables),
        "The extra weight is the mean over people in a hierarchical model with recency, habit and "
        f"a free start, fitted to the first {TRIALS_AN_OPTION} choices for each option of each "
        f"block. The claim does not hold if the interval lies below {design.SMALLEST_EFFECT}, and "
        "otherwise holds if it lies above 0. The placebo, added after the results were seen, is "
        "the same for the second outcome. The last column is the test of primacy analyze.",
    )
    for name, reason in tests["unsupported"].dropna().items():
        yield Notice(f"The test cannot be made on {name}. {reason}")


def _controls(tables: Tables) -> Iterator[Block]:
    rows = tables["verdicts"].set_index("data_set")
    out_of = " of " + rows["controls"].astype(str)
    columns = {
        "Mean at 0": rows["mean_without"].map("{:z.2f}".format),
        "Covers 0": rows["covered_without"].astype(str) + out_of,
        f"Mean at {design.PLANTED}": rows["mean_with"].map("{:z.2f}".format),
        f"Covers {design.PLANTED}": rows["covered_with"].astype(str) + out_of,
        "Found above 0": rows["found_with"].astype(str) + out_of,
    }
    yield Table(
        _titled(pd.DataFrame(columns), tables),
        "The fitted people play their experiment again, with an extra weight of 0 and of "
        f"{design.PLANTED}, and are fitted by the same method. A data set is undecided if over "
        f"{design.MOST_FALSE:.0%} of its intervals miss 0 when that is the truth.",
    )


def _prediction(tables: Tables) -> Iterator[Block]:
    names = {model: name for name, model in (design.OURS | design.RIVALS).items()}
    folds = tables["settings"]["folds"].item()
    for row in tables["standings"].to_dict("records"):
        own = tables["gains"][tables["gains"]["model"] == row["model"]]
        texts = own.assign(text=with_interval(own, ".1f", *INTERVAL))
        wide = texts.pivot(index="data_set", columns="rival", values="text")
        wide = wide[list(design.RIVALS.values())].rename(columns=names)
        wide.insert(0, "People", own.groupby("data_set")["people"].first().astype(str))
        yield (
            f"{names[row['model']]} beats both rivals on {row['better']} of {row['data_sets']} "
            f"data sets, and loses to one on {row['worse']}. So it "
            f"{'carries' if row['carries_over'] else 'does not carry'} over."
        )
        yield Table(
            _titled(wide, tables),
            f"By how much it lowers each rival's held-out loss for 100 choices, in {folds} folds, "
            "with paired 95% intervals over people. Above 0, it predicts better.",
        )
    fits = tables["fits"]
    shares = fits["on_bounds"].notna().groupby([fits["data_set"], fits["model"]]).mean().unstack()
    yield Table(
        _titled(shares[list(names)].rename(columns=names).map("{:.0%}".format), tables),
        "The share of maximum-likelihood fits with some parameter on a bound.",
    )


def _titles(tables: Tables) -> dict[str, str]:
    titles = tables["data_sets"].set_index("data_set")["title"].to_dict() | {POOLED: "Pooled"}
    return {name: titles[name] for name in tables["verdicts"]["data_set"]}


def _titled(table: pd.DataFrame, tables: Tables) -> pd.DataFrame:
    """In the order of the data sets, and under their titles."""
    titles = {name: title for name, title in _titles(tables).items() if name in table.index}
    shown = table.loc[list(titles)].rename(index=titles).astype(object).fillna("–")
    return shown.rename_axis(index="Data set", columns=None).reset_index()
