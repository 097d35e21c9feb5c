"""How often simulated learners are told that their first outcome is special.

python benchmarks/first_outcome.py [--repeats 200] [--part 1 --parts 2]

Each data set has 60 people who play 8 newly drawn problems for 50 trials. Finished cases are kept
in out/first-outcome, so the command resumes, and several parts can run side by side.

A learner is plain, or has a habit, optimism, parameters that differ between people, or all three.
The seeds played no part in designing the test.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import tyro
from scipy.special import expit, logit

from primacy import choice
from primacy.choice.streams import seed_for, stream

PEOPLE, PROBLEMS, TRIALS = 60, 8, 50
RULE = {"inverse_temperature": 2.0, "exploration": 0.1}
HABIT = {"trace_rate": 0.2, "trace_weight": 3.0}
LEARNERS = {
    "Running mean": ("running-mean", {}),
    "Rate 0.1, low start": ("free-start", {"learning_rate": 0.1, "initial_value": -20.0}),
    "Rate 0.1, middle start": ("free-start", {"learning_rate": 0.1, "initial_value": 0.0}),
    "Rate 0.1, high start": ("free-start", {"learning_rate": 0.1, "initial_value": 20.0}),
    "`ric`, rate 0.1": ("ric", {"learning_rate": 0.1}),
}
VARIANTS = {  # Habit, optimism, and whether people differ.
    "Plain": (False, False, False),
    "Habit": (True, False, False),
    "Optimism": (False, True, False),
    "People differ": (False, False, True),
    "All three": (True, True, True),
}


def cases() -> Iterator[tuple[str, str]]:
    for learner in LEARNERS:
        for variant in VARIANTS:
            if (LEARNERS[learner][0], variant) != ("ric", "Optimism"):  # It is optimistic already.
                yield learner, variant


def people(typical: dict[str, float], random: np.random.Generator) -> pd.DataFrame:
    """Each person's parameters, one standard deviation apart on a log or logit scale."""

    def spread(name: str, value: float) -> np.ndarray:
        z = random.normal(size=PEOPLE)
        if name.endswith("_rate"):
            return expit(logit(value) + z)
        if name == "exploration":
            return expit(logit(2 * value) + z) / 2
        if name == "inverse_temperature":
            return value * np.exp(z)
        return value + z * {"initial_value": 4.0, "trace_weight": 1.5}[name]

    return pd.DataFrame({name: spread(name, value) for name, value in typical.items()})


def data_set(learner: str, variant: str, number: int) -> choice.Trials:
    (model, typical), (habit, optimism, differ) = LEARNERS[learner], VARIANTS[variant]
    model += "+trace" * habit + "+optimistic" * (optimism and model != "ric")
    typical, seed = typical | RULE | (HABIT if habit else {}), seed_for(number, learner, variant)
    problems = choice.draw_problems(PROBLEMS, seed=seed)
    bandit = choice.Bandit.from_problems(problems, participants=PEOPLE, trials=TRIALS)
    if not differ:
        return choice.simulate(model, bandit, typical, seed=seed)
    table = people(typical, stream(seed, "people")).assign(participant=bandit.participants)
    return choice.simulate(model, bandit, table, seed=seed)


def results(learner: str, variant: str, repeats: int) -> pd.DataFrame:
    rows = []
    for number in range(repeats):
        row = {"learner": learner, "variant": variant, "special": False}
        with suppress(choice.DesignError):
            test = choice.first_outcome_test(data_set(learner, variant, number))
            row |= {name: getattr(test, name) for name in ("special", "difference", "low", "high")}
        rows.append(row)
    return pd.DataFrame(rows)


def main(repeats: int = 200, part: int = 1, parts: int = 1) -> None:
    folder = Path("out/first-outcome", str(repeats))
    folder.mkdir(parents=True, exist_ok=True)
    for index, case in list(enumerate(cases()))[part - 1 :: parts]:
        if not (path := folder / f"{index:02}.csv").exists():
            results(*case, repeats).to_csv(path.with_suffix(".partial"), index=False)
            path.with_suffix(".partial").replace(path)
            print(*case, "done", flush=True)
    table = pd.concat(map(pd.read_csv, sorted(folder.glob("*.csv"))))
    shares = table.pivot_table("special", "learner", "variant", sort=False)
    print((100 * shares).to_string(float_format="{:.1f}%".format, na_rep=""))
    print(f"The test was possible in {table['difference'].notna().mean():.1%} of the data sets.")
    blind = table[table["learner"] == "Running mean"].dropna()
    covered = (blind["low"] <= 0) & (blind["high"] >= 0)
    print(f"For running means, {covered.mean():.1%} of the intervals covered 0.")


if __name__ == "__main__":
    tyro.cli(main)
