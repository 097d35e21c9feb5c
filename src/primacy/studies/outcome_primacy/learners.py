"""The models that are fitted to each participant, and what their fits say."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.fitting import fit
from primacy.choice.models.catalogue import get_model
from primacy.choice.trials import Trials

LOWEST_INITIAL_VALUE = -30

# The paper gives no bounds. Everyone gets the same, since its homogeneous models need one range.
# Its simulations of `arbitrary` appear only with Q0 ≥ 0.
MODELS = tuple(
    model.on(reward_scale=30, most_offered=2)
    for model in (
        get_model("ric"),
        get_model("arbitrary").bound(initial_value=(0, 30)),
        get_model("arbitrary")
        .bound(initial_value=(LOWEST_INITIAL_VALUE, 30))
        .named("arbitrary-free"),
        get_model("power-law"),
        get_model("optimistic+running-mean").named("equal-weights"),
    )
)


def fit_learners(trials: Trials, starts: int, checkpoints: Path) -> dict[str, Fit]:
    return {each.name: fit(trials, each, starts=starts, checkpoints=checkpoints) for each in MODELS}


def measure_fits(fits: Mapping[str, Fit]) -> dict[str, dict[str, float]]:
    """For each model, its likelihood against that of `ric`, and the estimates that matter."""
    ric, measures = fits["ric"].table, {}
    for name, each in fits.items():
        losses = each.table["negative_log_likelihood"]
        measures[name] = {"negative_log_likelihood": losses.sum()}
        if name != "ric":
            measures[name]["likelier_than_ric"] = (losses < ric["negative_log_likelihood"]).sum()
            measures[name]["bic_below_ric"] = (each.table["bic"] < ric["bic"]).sum()
    initial_values = fits["arbitrary-free"].estimates["initial_value"]
    at_bound = np.isclose(initial_values, LOWEST_INITIAL_VALUE, atol=0.01)
    measures["arbitrary-free"]["lowest_initial_value"] = at_bound.sum()
    summary = in_estimation_set(fits["ric"]).agg(["mean", "std", "median"]).unstack()
    measures["ric"] |= {f"{name}_{kind}": value for (name, kind), value in summary.items()}
    return measures


def in_estimation_set(fitted: Fit) -> pd.DataFrame:
    """The estimates of the 100 participants from whom a prediction may learn."""
    return fitted.estimates.filter(like="estimation/", axis="index")
