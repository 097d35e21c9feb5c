"""`results.csv`: every measure, beside the published value where there is one."""

import pandas as pd

from primacy.studies.outcome_primacy.findings import SPREAD
from primacy.studies.outcome_primacy.names import LEARNERS, MEASURES
from primacy.studies.outcome_primacy.published import PUBLISHED, SCORES

_KEYS = ["learner", "measure"]
_NOTES = {
    ("people", "after_low_sem"): "Does not reproduce.",
    ("people", "after_high_sem"): "Does not reproduce.",
    ("people", "hedges_g"): "The paper's t-test beside it uses only problems with both cells.",
    ("people", "second_after_high"): "Rounds to 0.20.",
    ("people", "rate_common"): "Rounds to 0.51.",
    ("people", "anova_df"): "Misprinted: 150 cells less 4 means leave 146.",
    ("ric", "inverse_temperature_mean"): "β is barely identified above 20, so its bound sets this.",
    ("basic-rl", "estimation_agreement"): "Does not reproduce; perhaps swapped with ρ.",
    ("basic-rl", "estimation_correlation"): "Does not reproduce; perhaps swapped with P_agree.",
    **{("two-stage-sampler", score): "Quoted: no definition is available." for score in SCORES},
    **{("act-r", score): "Quoted: its definition is incomplete." for score in SCORES},
}


def beside_published(measured: pd.DataFrame) -> pd.DataFrame:
    """The table of results, from rows of measures. A value that is only quoted keeps its row."""
    published = pd.DataFrame(
        [(learner, *value) for learner, values in PUBLISHED.items() for value in values.items()],
        columns=[*_KEYS, "published"],
    )
    table = measured.merge(published, how="outer", on=_KEYS, validate="one_to_one")
    table = table.sort_values(_KEYS, key=_in_order, ignore_index=True)
    table["quantity"] = table["learner"].map(LEARNERS) + ": " + table["measure"].map(MEASURES)
    table["note"] = [_NOTES.get(key, "") for key in table[_KEYS].itertuples(index=False)]
    table.loc[outside_range(table), "note"] = "Outside the range of 95% of our simulations."
    return table[["quantity", "published", *SPREAD, "note", *_KEYS]]


def outside_range(results: pd.DataFrame) -> pd.Series:
    """Whether a published simulation lies beyond our range, at the paper's two decimals."""
    published, low, high = (results[name].round(2) for name in ("published", "low", "high"))
    return (results["learner"] != "people") & ((published < low) | (published > high))


def _in_order(names: pd.Series) -> pd.Series:
    return names.map(list(LEARNERS if names.name == "learner" else MEASURES).index)
