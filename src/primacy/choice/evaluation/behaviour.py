"""Falsification: models play the task freely, and are measured just as the people were."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count
from primacy.choice.inference.fitting import Fit
from primacy.choice.measures.first_outcome import primacy_effect
from primacy.choice.measures.intervals import Estimate, mean_over
from primacy.choice.measures.offers import DesignError, clusters, risky_against_safe
from primacy.choice.measures.rarity import KINDS, common_minus_rare, rare_events
from primacy.choice.models.model import Model
from primacy.choice.simulation.players import Given, unpack
from primacy.choice.simulation.playing import replicate
from primacy.choice.tasks.catalogue import task_of
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials
from primacy.progress import progress

MOST_SIMULATIONS = 10_000
MEASURES = {
    "outcome_primacy": "outcome primacy (A_H − A_L)",
    "rare_events": "the underweighting of rare events",
    "first_switch": "switching on the second trial",
    "switch_rate": "the overall switch rate",
    "risky_rate": "the share of risky choices",
    "mean_reward": "the mean reward",
}

Measure = Callable[[Trials], Estimate]


def check_behaviour(
    trials: Trials,
    model: Fit | str | Model,
    parameters: Given = None,
    *,
    bandit: Task | None = None,
    simulations: int = 20,
    seed: int = 0,
) -> pd.DataFrame:
    """Repeat the experiment with a model in the people's place, and measure both alike.

    One row for each `measure` that the design supports: the value for the `people` with its
    clustered interval (`people_low`, `people_high`), the mean `simulated` value with the range of
    95% of the runs (`simulated_low`, `simulated_high`), and whether the model `passes`: its mean
    lies in the people's interval or, where they are too few for one, they lie in its range.

    Args:
        model: A `Fit`, or a model with `parameters` as for `simulate`. Sampling models work too.
        bandit: The experiment; by default, `task_of(trials)`.
    """
    check_count("simulations", simulations, 2, MOST_SIMULATIONS)
    bandit = bandit or task_of(trials)
    if isinstance(model, Fit) and len(model.estimates) < len(model.table):
        trials = trials.select(trials.frame["participant"].isin(model.estimates.index))
        bandit = bandit.recast(trials.participants)
    name = unpack(model, parameters)[0].name
    measures = dict(_measures(trials))
    people, runs = _take(measures, trials), []
    with progress(f"Simulating {name}", simulations) as advance:
        for play in replicate(model, bandit, parameters, simulations=simulations, seed=seed):
            runs.append(
                {key: each.value for key, each in _take(measures, play.to_trials()).items()}
            )
            advance(1)
    simulated = pd.DataFrame(runs, columns=list(people), dtype=float)
    rows = [_row(estimate, simulated[key]) for key, estimate in people.items()]
    return pd.DataFrame(
        [{"model": name, "measure": k} | row for k, row in zip(people, rows, strict=True)]
    )


def _row(people: Estimate, simulated: pd.Series) -> dict[str, float | bool]:
    _, low, high = people.interval()
    mean, (least, most) = simulated.mean(), simulated.quantile([0.025, 0.975])
    passes = least <= people.value <= most if np.isnan(low) else low <= mean <= high
    observed = {"people": people.value, "people_low": low, "people_high": high}
    return observed | {
        "simulated": mean,
        "simulated_low": least,
        "simulated_high": most,
        "passes": bool(passes or np.isclose(mean, people.value)),
    }


def _take(measures: dict[str, Measure], trials: Trials) -> dict[str, Estimate]:
    taken = {}
    for name, measure in measures.items():
        with suppress(DesignError):
            taken[name] = measure(trials)
    return taken


def _measures(people: Trials) -> Iterator[tuple[str, Measure]]:
    """Which option is risky, and which problems have rare events, is settled on the people."""
    yield "outcome_primacy", primacy_effect
    with suppress(DesignError):
        kinds = rare_events(people).problems.set_index("problem")["kind"]
        yield "rare_events", partial(_rare_event_gap, risky_against_safe(people), kinds)
    yield "first_switch", partial(_switching, 2)
    yield "switch_rate", partial(_switching, np.inf)
    with suppress(DesignError):
        yield "risky_rate", partial(_share_of, risky_against_safe(people))
    yield "mean_reward", lambda trials: _mean(trials, trials.frame["reward"].to_numpy(), True)


def _switching(last_trial: float, trials: Trials) -> Estimate:
    choice, trial = trials.choice_codes, trials.frame["trial"].to_numpy()
    previous = np.roll(choice, 1)
    could_stay = (trial > 1) & (trial <= last_trial) & (previous >= 0)
    for code, label in enumerate(trials.options):
        could_stay &= (previous != code) | np.asarray(trials.frame.get(f"offered_{label}", True))
    return _mean(trials, choice != previous, could_stay)


def _share_of(label: str, trials: Trials) -> Estimate:
    return _mean(trials, trials.choice_codes == trials.options.index(label), True)


def _rare_event_gap(risky: str, kinds: pd.Series, trials: Trials) -> Estimate:
    chosen = trials.choice_codes == trials.options.index(risky)
    kind = trials.frame["problem"].map(kinds).to_numpy()
    blocks = (_block_means(trials, chosen, kind == each) for each in KINDS)
    return common_minus_rare(*(each.rename(columns={"value": "rate"}) for each in blocks))


def _mean(trials: Trials, values: np.ndarray, counted: np.ndarray | bool) -> Estimate:
    blocks = _block_means(trials, values, counted)
    return mean_over(blocks, blocks["value"])


def _block_means(trials: Trials, values: np.ndarray, counted: np.ndarray | bool) -> pd.DataFrame:
    """Each block's mean `value` over the choices that count, with its clusters."""
    rows = clusters(trials).assign(value=values)[counted & (trials.choice_codes >= 0)]
    if rows.empty:
        raise DesignError("No trial counts towards this measure.")
    return rows.groupby(["participant", "problem", "block"], as_index=False)["value"].mean()
