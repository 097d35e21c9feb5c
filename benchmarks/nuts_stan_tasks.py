"""Three tasks on which a model of ours equals one of hBayesDM's, with hBayesDM's priors."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from primacy import choice
from primacy.choice.hierarchy.priors import Link, Prior

BOUNDED = Prior(spread=0.2)
POSITIVE = Prior(spread=0.2, link="log")
REAL = Prior(scale=10, spread=1, spread_df=1, link="identity")


class Twin(NamedTuple):
    """A parameter's name in the Stan program, and its prior there."""

    name: str
    prior: Prior = BOUNDED


@dataclass(frozen=True)
class Case:
    """`twins` are in the order of Stan's `mu_pr`. `columns` gives its data from our frame."""

    program: str
    model: choice.Model
    twins: Mapping[str, Twin]
    trials: Callable[["Case", int, int], choice.Trials]
    columns: Callable[[choice.Trials], dict[str, np.ndarray]]

    @property
    def priors(self) -> dict[str, Prior]:
        return {name: twin.prior for name, twin in self.twins.items()}

    @property
    def links(self) -> dict[str, Link]:
        return {each.name: Link.of(each, self.priors[each.name]) for each in self.model.free}

    def data(self, seed: int = 0, people: int = 30) -> choice.Trials:
        return self.trials(self, seed, people)


def simulated(task: str, **truth: tuple[float, float]) -> Callable[[Case, int, int], choice.Trials]:
    """Each true parameter is a typical value, and a standard deviation on its link's scale."""

    def trials(case: Case, seed: int, people: int) -> choice.Trials:
        played, random = choice.get_task(task, participants=people), np.random.default_rng(seed)
        values = {
            name: case.links[name].value(
                random.normal(case.links[name].predictor(np.array(typical)), spread, people)
            )
            for name, (typical, spread) in truth.items()
        }
        table = pd.DataFrame(values, index=played.participants)
        return choice.simulate(case.model, played, table, seed=seed)

    return trials


def ahn(case: Case, seed: int, people: int) -> choice.Trials:
    """All 48 controls. Seeds 1 and 2 give the other two groups, for trying things out."""
    group = ("healthy_control", "amphetamine", "heroin")[seed % 3]
    folder = Path(os.environ["PRIMACY_DATA"], "labs", "ahn2014")
    return choice.read_trials(folder / f"IGTdata_{group}.txt.gz", task="iowa")


def _option(trials: choice.Trials) -> np.ndarray:
    return pd.Index(trials.options).get_indexer(trials.frame["choice"]) + 1


CASES = {
    "reversal": Case(
        "prl_rp",
        choice.get_model("reward-punishment").bound(inverse_temperature=(0, 10)),
        {
            "punishment_learning_rate": Twin("Apun"),
            "reward_learning_rate": Twin("Arew"),
            "inverse_temperature": Twin("beta"),
        },
        simulated(
            "reversal",
            punishment_learning_rate=(0.35, 0.3),
            reward_learning_rate=(0.5, 0.3),
            inverse_temperature=(2.5, 0.3),
        ),
        lambda trials: {"choice": _option(trials), "outcome": trials.frame["reward"].to_numpy()},
    ),
    "go-no-go": Case(
        "gng_m3",
        choice.get_model("pavlovian").bound(exploration=(0, 0.5)),
        {
            "exploration": Twin("xi"),
            "learning_rate": Twin("ep"),
            "go_bias": Twin("b", REAL),
            "pavlovian_bias": Twin("pi", REAL),
            "outcome_sensitivity": Twin("rho", POSITIVE),
        },
        simulated(
            "go-no-go",
            exploration=(0.05, 0.3),
            learning_rate=(0.2, 0.3),
            go_bias=(0.5, 0.6),
            pavlovian_bias=(0.3, 0.3),
            outcome_sensitivity=(4, 0.3),
        ),
        lambda trials: {
            "cue": pd.factorize(trials.frame["context"])[0] + 1,
            "pressed": (trials.frame["choice"] == "go").to_numpy(int),
            "outcome": trials.frame["reward"].to_numpy(),
        },
    ),
    "iowa": Case(
        "igt_pvl_delta",
        choice.get_model("pvl-delta").fix(payoff_unit=100),
        {
            "learning_rate": Twin("A"),
            "utility_exponent": Twin("alpha"),
            "consistency": Twin("cons"),
            "loss_aversion": Twin("lambda"),
        },
        ahn,
        lambda trials: {
            "choice": _option(trials),
            "outcome": trials.frame["reward"].to_numpy() / 100,
        },
    ),
}
