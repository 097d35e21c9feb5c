"""Coverage of the model-free measures' intervals, on simulated people who differ.

Designs run from 2 people on 2 problems to 30 on 12, with up to 300 data sets each.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from primacy import choice
from primacy.choice.streams import stream

TRIALS = 16
# People and problems. From ten problems on, each data set draws new ones.
DESIGNS = [(2, 2), (4, 2), (8, 4), (30, 4), (6, 12), (30, 12)]


def data_set(
    people: int, problems: int, random: np.random.Generator, extreme: bool = False
) -> choice.Trials:
    """Running means, with a taste for risk that differs between people and between problems.

    If `extreme`, the high payoff is rare in every other problem, and common in the rest.
    """
    shape = people, problems
    fixed = problems < 10
    p_high = np.linspace(0.4, 0.6, problems) if fixed else random.uniform(0.02, 0.98, problems)
    if extreme:
        p_high = 0.03 + 0.1 * p_high + 0.84 * (np.arange(problems) % 2)
    taste = random.normal(size=(people, 1))
    taste = taste + (np.linspace(-0.5, 0.5, problems) if fixed else random.normal(0, 0.5, problems))
    gain = random.lognormal(1.5, 0.5, (people, 1))
    total, count, choices, rewards = np.zeros(shape), np.zeros(shape), [], []
    for _ in range(TRIALS):
        lead = np.where(count > 0, total / count.clip(1) - p_high, 0)
        risky = gain * lead + taste + random.logistic(size=shape) > 0
        reward = np.where(risky, random.random(shape) < p_high, p_high)
        total, count = total + risky * reward, count + risky
        choices.append(risky)
        rewards.append(reward)
    _, person, problem = np.indices((TRIALS, *shape)).reshape(3, -1)
    frame = pd.DataFrame({"participant": person, "block": problem, "problem": problem})
    frame["choice"] = np.where(np.ravel(choices), "risky", "safe")
    frame = frame.assign(reward=np.ravel(rewards), p_high=p_high[problem])
    return choice.Trials(frame, options=("safe", "risky"), risky="risky")


def intervals(people: int, problems: int, seed: int) -> Iterator[tuple[str, float, float, float]]:
    random = stream(seed, "coverage", f"{people} by {problems}")
    trials = data_set(people, problems, random)
    with suppress(choice.DesignError):
        effect = choice.outcome_primacy(trials)
        yield "A_H − A_L", effect.difference, effect.low, effect.high
    switches = choice.alternation(trials.select(trials.frame["trial"] <= 2)).iloc[0]
    yield "Share of choices", switches["share"], switches["low"], switches["high"]
    with suppress(choice.DesignError):
        extreme = data_set(people, problems, random, extreme=True)
        rare = choice.rare_events(extreme.select(extreme.frame["trial"] <= 5))
        yield "Rare events", rare.difference, rare.low, rare.high
    with suppress(choice.DesignError):
        test = choice.first_outcome_test(trials)
        yield "First against second outcome", 0.0, test.low, test.high


def rows(quick: bool) -> pd.DataFrame:
    """The truth is the mean estimate over data sets; for the order of two outcomes, it is 0."""
    found = [
        (f"{people} people, {problems} problems", *each)
        for people, problems in (DESIGNS[-3:-1] if quick else DESIGNS)
        for number in range(20 if quick else 300)
        for each in intervals(people, problems, number)
    ]
    table = pd.DataFrame(found, columns=["case", "interval", "estimate", "low", "high"])
    truth = table.groupby(["interval", "case"])["estimate"].transform("mean")
    table = table.assign(
        coverage=truth.between(table["low"], table["high"]), width=table["high"] - table["low"]
    ).dropna()
    by_case = table.groupby(["interval", "case"], as_index=False)
    return by_case.agg(
        repeats=("coverage", "size"), coverage=("coverage", "mean"), width=("width", "mean")
    )
