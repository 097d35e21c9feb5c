"""The report's tables, with published values beside ours."""

import pandas as pd

from primacy.studies.outcome_primacy.names import LEARNERS, MEASURES
from primacy.studies.outcome_primacy.page.lookup import Findings
from primacy.studies.outcome_primacy.published import SCORES

FITTED = ("ric", "arbitrary", "arbitrary-free", "power-law", "equal-weights")
_BEHAVIOUR = {
    "after_low": "A_L",
    "after_high": "A_H",
    "first_switch": "Switch 1 to 2",
    "rate_rare": "Low P_H",
    "rate_common": "High P_H",
}
_SCORE_FORMATS = [".0f", ".2f", ".1f"] * 2


def likelihood_and_behaviour(found: Findings) -> pd.DataFrame:
    """A row for the people and for each fitted model."""
    fits = {
        "negative_log_likelihood": "Negative log-likelihood",
        "bic_below_ric": "Beats ric (BIC)",
    }
    rows = []
    for learner in ("people", *FITTED):
        values = found.measured(learner)
        row = {title: _text(values.get(name), ",.0f") for name, title in fits.items()}
        row |= {title: _text(values[name], ".3f") for name, title in _BEHAVIOUR.items()}
        rows.append({"Learner": LEARNERS[learner], **row})
    return pd.DataFrame(rows)


def predictions(found: Findings) -> pd.DataFrame:
    """Table 1. A cell has P_agree, ρ and MSD."""
    results, rows = found.tables["results"], []
    for learner in results.loc[results["measure"] == "estimation_msd", "learner"]:
        scores, row = found.results(learner).reindex(SCORES), {"Model": LEARNERS[learner]}
        for name, part in ("Estimation", slice(3)), ("Competition", slice(3, 6)):
            for kind in "published", "measured":
                texts = list(map(_text, scores[kind], _SCORE_FORMATS))[part]
                row[f"{name}, {kind}"] = "–" if set(texts) == {"–"} else ", ".join(texts)
        rows.append(row)
    return pd.DataFrame(rows)


def comparison(results: pd.DataFrame) -> pd.DataFrame:
    """One learner's results, which are indexed by measure, as a reader should see them."""
    intervals = zip(results["low"], results["high"], strict=True)
    columns = {
        "Quantity": results.index.map(MEASURES),
        "Published": [_text(value, "g") for value in results["published"]],
        "Measured": [
            _text(value, ".4g" if value < 1e4 else ",.0f") for value in results["measured"]
        ],
        "95% interval": [
            "" if pd.isna(low) else f"{low:.3g} to {high:.3g}" for low, high in intervals
        ],
        "Note": results["note"].fillna("").to_list(),
    }
    table = pd.DataFrame(columns)
    return table.loc[:, (table != "").any()]


def _text(value: float | None, form: str) -> str:
    return "–" if pd.isna(value) else format(value, form)
