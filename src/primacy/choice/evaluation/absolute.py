"""How good a fit is in itself: its one-step-ahead predictions against what people did."""

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count
from primacy.choice.evaluation.signatures import previous_rows
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.latents import in_playing_order
from primacy.choice.measures.offers import on_offer
from primacy.choice.models.stepping import by_option


def calibration(fitted: Fit, *, bins: int = 10) -> pd.DataFrame:
    """In each bin of `predicted` probability, the share of those `offers` that was `observed`."""
    check_count("bins", bins, 2, 1000)
    predicted, chosen = _predictions(fitted)
    offers = pd.DataFrame({"predicted": predicted.ravel(), "observed": chosen.ravel()}).dropna()
    by_bin = offers.groupby((offers["predicted"] * bins).astype(int).clip(upper=bins - 1))
    table = by_bin.mean().assign(offers=by_bin.size()).reset_index(drop=True)
    return table.assign(model=fitted.model.name)[["model", *table]]


def residuals(fitted: Fit) -> pd.DataFrame:
    """By `trial` of a block: the `observed` and `predicted` share of repeated choices.

    A repeat is of the last choice in the same context. `residual` is observed minus
    predicted, and `likelihood` the geometric mean probability of the choices.
    """
    trials, (predicted, _) = fitted.trials, _predictions(fitted)
    choice, trial = trials.choice_codes, trials.frame["trial"].to_numpy()
    rows, before = np.arange(len(choice)), previous_rows(trials)
    previous = np.where(before >= 0, choice[before], -1)
    with np.errstate(divide="ignore"):
        logs = np.log(predicted[rows, choice])
    repeats = pd.DataFrame(
        {"observed": choice == previous, "predicted": predicted[rows, previous], "likelihood": logs}
    )
    by_trial = repeats.assign(trial=trial)[previous >= 0].dropna().groupby("trial")
    table = by_trial.mean().assign(choices=by_trial.size()).reset_index()
    table["residual"] = table["observed"] - table["predicted"]
    table["likelihood"] = np.exp(table["likelihood"])
    return table.assign(model=fitted.model.name)[["model", *table]]


def _predictions(fitted: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities by row and option, missing unless it was offered and a free choice was made."""
    trials = fitted.trials
    predicted = by_option(in_playing_order(fitted), "probability", trials.options, np.nan)
    open_ = (trials.scored & on_offer(trials)).T
    chosen = trials.choice_codes[:, None] == np.arange(len(trials.options))
    return np.where(open_, predicted, np.nan), chosen
