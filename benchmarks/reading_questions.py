"""How often `read_trials` asks whether learning carries across blocks, rightly and wrongly.

Run: python benchmarks/reading_questions.py
The learners are simulated Q-learners with rates, temperatures and tastes of their own. The last
column counts data sets that were taken for running totals, which none of them is.

The rule is in `primacy.choice.reading.carryover`. Of 100 data sets with 5 people × 4 blocks × 20
trials, and of 100 with 20 × 4 × 40, these were asked:

| Learners | Small | Large |
|---|---|---|
| Start afresh | 0 to 3 | 0 to 2 |
| Start afresh, but tend to repeat their last key | 22 | 15 |
| Carry on through reversals | 90 | 100 |
| Carry on through rests | 2 | 97 |
"""

import numpy as np
import pandas as pd

from primacy.choice.auditing import is_running_total
from primacy.choice.reading.carryover import carryover
from primacy.choice.trials import Trials

DATA_SETS = 100
SIZES = [(5, 4, 20), (20, 4, 40)]  # People, blocks, trials.
# `kept` is the share of their values that learners take into a new block.
CASES: dict[str, dict[str, float | str]] = {
    "Afresh; a random option is better": {"better": "random"},
    "Afresh; the better option alternates": {},
    "Afresh; one option is always better": {"better": "same"},
    "Afresh; strong tastes for one side": {"better": "random", "taste": 3},
    "Afresh; the last key is repeated, across blocks too": {"better": "random", "habit": 1},
    "Afresh; drifting payoffs": {"better": "drifts"},
    "Carried; reversals": {"kept": 1},
    "Carried; rests in one task": {"better": "same", "kept": 1},
}


def play(
    size: tuple[int, int, int],
    random: np.random.Generator,
    better: str = "alternates",
    kept: float = 0,
    taste: float = 0.3,
    habit: float = 0,
) -> np.ndarray:
    """Choices and rewards, by data set and then in the order of people, blocks and trials."""
    people, blocks, length = size
    count = DATA_SETS * people
    rate, sharpness = random.uniform(0.1, 0.7, count), random.uniform(2, 8, count)
    bias, everyone = random.normal(0, taste, count), np.arange(count)
    values, side = np.zeros((count, 2)), np.zeros(count)
    best, means = random.integers(2, size=count), random.random((count, 2))
    played = np.empty((2, count, blocks, length))
    for block in range(blocks):
        values *= kept
        best = {"same": best, "alternates": 1 - best}.get(better, random.integers(2, size=count))
        for trial in range(length):
            logit = sharpness * (values[:, 1] - values[:, 0]) + bias + habit * side
            choice = (logit > random.logistic(size=count)).astype(int)
            reward = 1.0 * (random.random(count) < np.where(choice == best, 0.8, 0.2))
            if better == "drifts":
                means += 0.02 * (0.5 - means) + random.normal(0, 0.03, means.shape)
                reward = means[everyone, choice] + random.normal(0, 0.04, count)
            values[everyone, choice] += rate * (reward - values[everyone, choice])
            side, played[:, :, block, trial] = 2 * choice - 1, (choice, reward)
    return played.reshape(2, DATA_SETS, -1)


def main() -> None:
    sizes = " | ".join(" × ".join(map(str, size)) for size in SIZES)
    print(f"| Learners | {sizes} | Running total |\n|{'---|' * (len(SIZES) + 2)}")
    for number, (name, case) in enumerate(CASES.items()):
        cells, totals = [], 0
        for size in SIZES:
            person, block, _ = (each.ravel() for each in np.indices(size))
            design, asked = pd.DataFrame({"participant": person, "block": block}), 0
            random = np.random.default_rng([1, number, *size])
            for choice, reward in zip(*play(size, random, **case), strict=True):
                trials = Trials(design.assign(choice=choice, reward=reward))
                asked += carryover(trials, np.zeros(len(trials), int)) is not None
                totals += is_running_total(trials)
            cells.append(f"{asked / DATA_SETS:.1%}")
        print(f"| {name} | {' | '.join(cells)} | {totals / DATA_SETS / len(SIZES):.1%} |")


if __name__ == "__main__":
    main()
