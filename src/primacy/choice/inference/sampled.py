"""From the draws of a hierarchy to a `Fit`."""

import numpy as np
import pandas as pd

from primacy.choice.hierarchy.draws import Draws
from primacy.choice.hierarchy.summaries import by_participant
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import DIAGNOSTICS, SCORES
from primacy.choice.inference.history import History
from primacy.choice.inference.likelihood import log_likelihoods
from primacy.choice.models.model import Model
from primacy.choice.models.stepping import double_precision
from primacy.choice.trials import Trials


def fit_of(draws: Draws, trials: Trials, model: Model, seed: int = 0) -> Fit:
    """The estimates are posterior means, and the likelihood is the one at those of each cell."""
    history, design = History.of(trials, model), draws.design
    model = model.on(history.reward_scale, history.most_offered)
    means = {name: each.mean(axis=0) for name, each in draws.values().items()}
    with double_precision():
        by_trial = np.asarray(log_likelihoods(history, means, design.cell_of_row))
    estimates = {name: by_participant(design, means[name]) for name in design.terms}
    estimates |= draws.fixed
    choices = history.sum_by_participant(history.choices)
    failure = np.where(choices == 0, "no choices", "")
    loss = np.where(choices == 0, np.nan, -history.sum_by_participant(by_trial))
    scores = loss, choices, len(model.free), np.nan, np.nan
    diagnostics = draws.converged & (choices > 0), np.nan, "", "", failure
    table = pd.DataFrame(
        {"participant": trials.participants, "model": model.name}
        | {name: np.where(choices == 0, np.nan, estimates[name]) for name in model.bounds}
        | dict(zip(SCORES + DIAGNOSTICS, scores + diagnostics, strict=True))
    )
    return Fit(model=model, table=table, trials=trials, starts=0, seed=seed, posterior=draws)
