"""How the extra weight of `primacy reproduce first-outcomes` behaves for learners of other kinds.

The study's own controls play the model that is fitted. Here 60 simulated people of another kind
play 8 new gambles for 20 trials, and the table gives the mean estimate and counts the verdicts.

python benchmarks/first_outcome_weight.py [EXPERIMENTS]
"""

import sys

import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy import choice
from primacy.choice.models.model import State, Values
from primacy.studies.first_outcomes.design import OURS, verdict
from primacy.studies.first_outcomes.hierarchy import fit_hierarchy
from primacy.studies.first_outcomes.openings import openings

PEOPLE = 60


def _slow_update(p: Values, state: State, outcome: choice.Outcome) -> State:
    slow = state["slow"]
    return {"slow": jnp.where(outcome.seen, slow + 0.1 * (outcome.payoffs - slow), slow)}


SLOW_MEMORY = choice.Part(
    "a second value that learns at a rate of 0.1",
    start=lambda p, state, block: {"slow": jnp.zeros(block.options)},
    learn=_slow_update,
    appraise=lambda p, state, values: 0.4 * values + 0.6 * state["slow"],
)
HABIT = {"trace_rate": (0.2, 0.6), "trace_weight": (0, 3)}
RULE = {"inverse_temperature": (2, 6), "exploration": (0.01, 0.1)}
RATE = {"learning_rate": (0.1, 0.6)}
ANCHORED = {"sensitivity": (2, 6), "cushion": (0.1, 0.5), "curiosity": (1, 5)}
# Each parameter is uniform across people, within its pair of numbers.
LEARNERS = {
    "Delta rule, habit": ("arbitrary+habit", RATE | RULE | HABIT | {"initial_value": (-1, 1)}),
    "Plain mean, optimism": ("optimistic+running-mean", RULE),
    "Fast and slow memory": (
        choice.compose("two-rates", "habit", SLOW_MEMORY),
        RULE | HABIT | {"learning_rate": (0.6, 0.9)},
    ),
    "Anchored, no extra weight": (OURS["Simpler variant"], RATE | HABIT | ANCHORED),
    "ric": ("ric", RATE | RULE),
}


def experiment(model: str | choice.Model, ranges: dict[str, tuple], seed: int) -> pd.Series:
    random = np.random.default_rng(seed)
    chance = random.uniform(0.2, 0.8, 8).round(2)
    problems = pd.DataFrame({"high": 1, "p_high": chance, "low": -1, "medium": 2 * chance - 1})
    task = choice.Bandit.from_problems(problems, participants=PEOPLE, trials=20)
    players = pd.DataFrame({name: random.uniform(*ends, PEOPLE) for name, ends in ranges.items()})
    trials = choice.simulate(model, task, players.assign(participant=task.participants), seed=seed)
    return fit_hierarchy(openings(trials), random).table().iloc[0]


if __name__ == "__main__":
    seeds = range(1000, 1000 + int(sys.argv[1] if sys.argv[1:] else 20))
    for name, (model, ranges) in LEARNERS.items():
        found = pd.DataFrame([experiment(model, ranges, seed) for seed in seeds])
        verdicts = pd.Series(map(verdict, found["low"], found["high"])).value_counts().to_dict()
        mean, sd = found["estimate"].agg(["mean", "std"])
        print(f"{name}: {mean:.2f} (SD {sd:.2f}), {verdicts}", flush=True)
