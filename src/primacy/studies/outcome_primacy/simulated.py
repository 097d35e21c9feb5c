"""The people's measures again, for fitted models that play each person's own problems."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from primacy.choice.inference.fitted import Fit
from primacy.choice.measures.intervals import TTest, t_test
from primacy.choice.measures.rarity import RARE, anova
from primacy.studies.outcome_primacy.blocks import Blocks, Experiment, gaps, paired
from primacy.studies.outcome_primacy.findings import measures_over, spread
from primacy.studies.study import Tables

_OUTCOMES = range(1, 11)


class Run(NamedTuple):
    """What is kept of one experiment: a row a problem, but for `influence`, by risky outcome."""

    cells: np.ndarray
    cells_by_trial: np.ndarray
    rates: np.ndarray
    first_switches: np.ndarray
    influence: list[float]

    @classmethod
    def of(cls, blocks: Blocks) -> "Run":
        influence = [gaps(blocks.cells(number)).mean() for number in _OUTCOMES]
        rates = blocks.by_problem(blocks.rates())
        return cls(
            blocks.cells(), blocks.cells_by_trial(), rates, blocks.first_switches(), influence
        )


def measure_learner(fit: Fit, experiment: Experiment, people: Blocks, simulations: int) -> Tables:
    runs = [Run.of(blocks) for blocks in experiment.runs(fit, simulations)]
    learner, p_high = fit.model.name, experiment.problems["p_high"].to_numpy()
    observed = Run.of(people)
    values = [statistics(run, p_high) | _against(run, observed, p_high) for run in runs]
    influence = pd.DataFrame([run.influence for run in runs], columns=_OUTCOMES)
    influence = influence.melt(var_name="outcome", value_name="difference")
    return {
        "results": measures_over(learner, values),
        "primacy_curves": _curves(runs).assign(learner=learner),
        "simulated_influence": influence.assign(learner=learner),
    }


def statistics(run: Run, p_high: np.ndarray) -> dict[str, float]:
    return _primacy(run) | _rare_events(run, p_high) | _anova(run, p_high)


def kinds(p_high: np.ndarray) -> dict[str, np.ndarray]:
    """The problems whose high payoff is rare, and those where it is common."""
    return {"rare": p_high < RARE, "common": p_high > 1 - RARE}


def _primacy(run: Run) -> dict[str, float]:
    low, high = paired(run.cells).T
    # On trial 2 an optimist tries the other option, whatever the first outcome was.
    trials = range(3, run.cells_by_trial.shape[2] + 1)
    merged = (trial for trial in trials if not _test_on(trial, run).p < 0.05)
    return {
        "after_low": low.mean(),
        "after_high": high.mean(),
        "primacy": high.mean() - low.mean(),
        "primacy_t": t_test(high, low).t,
        "last_t": _test_on(trials[-1], run).t,
        "curves_meet": next(merged, trials.stop),
        "first_switch": run.first_switches.mean(),
    }


def _test_on(trial: int, run: Run) -> TTest:
    low, high = run.cells_by_trial[..., trial - 1].T
    return t_test(high[~np.isnan(high)], low[~np.isnan(low)])


def _rare_events(run: Run, p_high: np.ndarray) -> dict[str, float]:
    rare, common = kinds(p_high).values()
    after_low, after_high = paired(run.cells).mean(axis=0)
    predicted = after_high * p_high + after_low * (1 - p_high)
    return {
        "rate_rare": run.rates[rare].mean(),
        "rate_common": run.rates[common].mean(),
        "underweighting": run.rates[common].mean() - run.rates[rare].mean(),
        "underweighting_t": t_test(run.rates[common], run.rates[rare]).t,
        "predicted_rare": predicted[rare].mean(),
        "predicted_common": predicted[common].mean(),
        "predicted_underweighting": predicted[common].mean() - predicted[rare].mean(),
    }


def _anova(run: Run, p_high: np.ndarray) -> dict[str, float]:
    groups = {
        f"{kind}_after_{outcome}": rates[~np.isnan(rates)]
        for kind, problems in kinds(p_high).items()
        for outcome, rates in zip(("low", "high"), run.cells[problems].T, strict=True)
    }
    rows = [
        (each.mean(), each.std(ddof=1) / len(each) ** 0.5, len(each)) for each in groups.values()
    ]
    cells = pd.DataFrame(rows, list(groups), ["rate", "standard_error", "cells"])
    return cells["rate"].to_dict() | anova(cells)["F"].add_prefix("anova_").to_dict()


def _against(run: Run, people: Run, p_high: np.ndarray) -> dict[str, float]:
    """The paper's t-tests of the model minus the people, over problems."""

    def samples(each: Run) -> dict[str, np.ndarray]:
        low, high = paired(each.cells).T
        rates = {f"rate_{kind}": each.rates[problems] for kind, problems in kinds(p_high).items()}
        return {"after_low": low, "after_high": high, "first_switch": each.first_switches} | rates

    observed = samples(people)
    return {f"{name}_against": t_test(own, observed[name]).t for name, own in samples(run).items()}


def _curves(runs: list[Run]) -> pd.DataFrame:
    shares = np.nanmean([run.cells_by_trial[..., 1:] for run in runs], axis=1)
    curves = {"trial": np.arange(shares.shape[2]) + 2}
    for side, outcome in enumerate(("low", "high")):
        curve = spread(shares[:, side])
        curves[f"after_{outcome}"] = curve["measured"]
        curves[f"after_{outcome}_standard_error"] = curve["standard_error"]
    return pd.DataFrame(curves)
