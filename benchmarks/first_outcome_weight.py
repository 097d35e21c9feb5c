"""The extra weight of `primacy reproduce first-outcomes`, for learners of other kinds.

The study's controls play the model that is fitted. Here 60 simulated people of another kind play
8 gambles for 20 trials, 20 times over. Last, the paper's `ric` plays problems like the
tournament's. Each line has the mean estimate, the verdicts, and the placebo's mean.

python benchmarks/first_outcome_weight.py
"""

import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy import choice
from primacy.choice.models.model import State, Values
from primacy.studies.first_outcomes.design import OURS, verdict
from primacy.studies.first_outcomes.hierarchy import fit_hierarchy
from primacy.studies.first_outcomes.model import PLACEBO
from primacy.studies.first_outcomes.openings import openings

PEOPLE, SEEDS = 60, range(2000, 2020)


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


def estimate(trials: choice.Trials, seed: int, scaled_within: tuple[str, ...] = ()) -> dict:
    start, random = openings(trials, scaled_within), np.random.default_rng(seed)
    found = fit_hierarchy(start, random).table().iloc[0].to_dict()
    return found | {"placebo": fit_hierarchy(start, random, model=PLACEBO).mean[0]}


def on_gambles(model: str | choice.Model, ranges: dict[str, tuple], seed: int) -> dict:
    random = np.random.default_rng(seed)
    chance = random.uniform(0.2, 0.8, 8).round(2)
    problems = pd.DataFrame({"high": 1, "p_high": chance, "low": -1, "medium": 2 * chance - 1})
    task = choice.Bandit.from_problems(problems, participants=PEOPLE, trials=20)
    players = pd.DataFrame({name: random.uniform(*ends, PEOPLE) for name, ends in ranges.items()})
    players["participant"] = task.participants
    return estimate(choice.simulate(model, task, players, seed=seed), seed)


def on_tournament(seed: int) -> dict:
    """200 people play 12 problems like the tournament's, with the parameters of its Table 1."""
    task = choice.Bandit.from_problems(choice.draw_problems(12, seed=seed), participants=200)
    values = {"inverse_temperature": 52, "exploration": 0.2, "learning_rate": 0.4}
    return estimate(choice.simulate("ric", task, values, seed=seed), seed, ("problem",))


def show(name: str, estimates: list[dict]) -> None:
    found = pd.DataFrame(estimates)
    verdicts = pd.Series(map(verdict, found["low"], found["high"])).value_counts().to_dict()
    mean, sd = found["estimate"].agg(["mean", "std"])
    print(f"{name}: {mean:.2f} (SD {sd:.2f}), {verdicts}", end="; ")
    print(f"for the second outcome {found['placebo'].mean():.2f}", flush=True)


if __name__ == "__main__":
    for name, (model, ranges) in LEARNERS.items():
        show(name, [on_gambles(model, ranges, seed) for seed in SEEDS])
    show("The paper's ric on the tournament", [on_tournament(seed) for seed in SEEDS[:5]])
