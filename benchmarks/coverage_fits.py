"""The coverage of the intervals around fits, and the false alarms of the behavioural check.

Profile intervals are tried for q-learning on 30 and 100 trials, and for ric and arbitrary on 200.
The group's range is tried for 5, 30 and 100 people, reliability for 12, and behaviour for 4 and 12.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from primacy import choice

ARMS = pd.DataFrame(
    {"option": [0, 0, 1, 1], "payoff": [1, 0, 1, 0], "probability": [0.7, 0.3, 0.3, 0.7]}
)
SEED = 2026

Row = tuple[str, str, int, float, float]


def rows(quick: bool) -> pd.DataFrame:
    share = 0.2 if quick else 1
    found = [row for part in (profiles, groups, reliabilities, behaviour) for row in part(share)]
    return pd.DataFrame(found, columns=["interval", "case", "repeats", "coverage", "width"])


def arms(people: int, trials: int, blocks: int = 1) -> choice.Bandit:
    problems = pd.concat(ARMS.assign(problem=number) for number in range(blocks))
    return choice.Bandit.from_problems(problems, participants=people, trials=trials)


def gambles(people: int) -> choice.Bandit:
    problems = choice.draw_problems(8, seed=SEED)
    return choice.Bandit.from_problems(problems, participants=people, trials=25)


def learners(task: choice.Task) -> pd.DataFrame:
    random, count = np.random.default_rng(SEED), len(task.participants)
    ranges = {"learning_rate": (0.05, 0.95), "inverse_temperature": (1, 8)}
    columns = {name: random.uniform(*ends, count) for name, ends in ranges.items()}
    return pd.DataFrame(columns, task.participants)


def spread(model: str, task: choice.Task) -> pd.DataFrame:
    """True values over the middle 80% of each range, from near chance to deterministic."""
    random, count = np.random.default_rng(SEED), len(task.participants)
    free = choice.get_model(model).on(reward_scale=10, most_offered=2).free
    columns = {each.name: each.value_at(random.uniform(0.1, 0.9, count)) for each in free}
    return pd.DataFrame(columns, task.participants)


def samples(fitted: choice.Fit, size: int) -> Iterator[choice.Fit]:
    """One large fit as many small ones. A fit does not depend on who else is in it."""
    for start in range(0, len(fitted.table), size):
        table = fitted.table[start : start + size].reset_index(drop=True)
        own = fitted.trials.frame["participant"].isin(table["participant"])
        yield replace(fitted, table=table, trials=fitted.trials.select(own))


def profiles(share: float) -> Iterator[Row]:
    many, few = int(1000 * share), int(300 * share)
    cases = [("q-learning", f"{n} trials", arms(many, n)) for n in (30, 100)]
    cases += [(model, "8 gambles of 25 trials", gambles(few)) for model in ("ric", "arbitrary")]
    for model, design, task in cases:
        truth = learners(task) if model == "q-learning" else spread(model, task)
        fitted = choice.fit(choice.simulate(model, task, truth, seed=SEED + 1), model)
        for name, ends in choice.profile_intervals(fitted).groupby("parameter", sort=False):
            true = truth.loc[ends["participant"], name].to_numpy()
            covered = (ends["low"] <= true) & (true <= ends["high"])
            width = (ends["high"] - ends["low"]).median()
            yield "Profile", f"{model}, {design}: {name}", len(ends), covered.mean(), width


def groups(share: float) -> Iterator[Row]:
    """The coverage is the share of the true population that lies in the group's range."""
    model, random = choice.get_model("q-learning").on(1, 2), np.random.default_rng(SEED)

    def population(count: int) -> pd.DataFrame:
        probits = random.normal([-0.2, -0.35], [0.5, 0.2], (count, 2)).T
        pairs = zip(model.free, probits, strict=True)
        return pd.DataFrame({each.name: each.value_at(ndtr(x)) for each, x in pairs})

    everyone = population(20_000)
    for size, repeats in (5, int(30 * share)), (30, int(20 * share)), (100, int(10 * share)):
        task = arms(size * repeats, 100)
        truth = population(size * repeats).set_axis(task.participants)
        fitted = choice.fit(choice.simulate(model, task, truth, seed=SEED), model, starts=2)
        ranges = pd.concat(choice.fit_hierarchical(each).group for each in samples(fitted, size))
        for name, own in ranges.groupby("parameter", sort=False):
            held = [
                everyone[name].between(*ends).mean() for ends in own[["low", "high"]].to_numpy()
            ]
            width = (own["high"] - own["low"]).median()
            yield "Group range", f"q-learning, {size} people: {name}", repeats, np.mean(held), width


def reliabilities(share: float) -> Iterator[Row]:
    """The truth is the reliability among all the simulated people together."""
    repeats, size = int(100 * share), 12
    task = arms(size * repeats, 50, blocks=2)
    trials = choice.simulate("q-learning", task, learners(task), seed=SEED)
    fitted = choice.fit(trials, "q-learning", starts=2)
    truth = choice.reliability(fitted).set_index("parameter")["reliability"]
    found = pd.concat(map(choice.reliability, samples(fitted, size)))
    for name, own in found.groupby("parameter", sort=False):
        covered = (own["low"] <= truth[name]) & (truth[name] <= own["high"])
        width = (own["high"] - own["low"]).median()
        yield "Reliability", f"q-learning, {size} people: {name}", repeats, covered.mean(), width


def behaviour(share: float) -> Iterator[Row]:
    """The model that made the data should pass. A check passes if all its measures do."""
    repeats = int(100 * share)
    for size, is_fitted in (4, False), (12, True):
        task = gambles(size * repeats)
        truth = learners(task).eval("inverse_temperature = inverse_temperature / 4")
        trials = choice.simulate("q-learning", task, truth, seed=SEED)
        checks = [
            choice.check_behaviour(
                each.trials,
                each,
                None if is_fitted else truth,
                bandit=task.recast(each.trials.participants),
                simulations=5,
            )
            for each in samples(choice.fit(trials, "q-learning", starts=2), size)
        ]
        case = f"{size} people, {'fitted' if is_fitted else 'true'} q-learning, 5 simulations"
        passed = np.mean([each["passes"].all() for each in checks])
        yield "Behaviour: no false alarm", case, repeats, passed, np.nan
        table = pd.concat(checks, ignore_index=True)
        truths = {"people": table.groupby("measure")["people"].transform("mean")}
        if not is_fitted:  # The people are then one more simulated experiment.
            truths["simulated"] = table["people"]
        for who, true in truths.items():
            low, high = table[f"{who}_low"], table[f"{who}_high"]
            covered = true.between(low, high)[low.notna()]
            yield f"Behaviour: {who}", case, len(covered), covered.mean(), (high - low).median()
