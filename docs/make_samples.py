"""Simulate the study that `primacy samples` hands out: python docs/make_samples.py"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import norm

from primacy import choice, samples

SEED = 0
GROUP_SIZE = 20
LEARNING_RATES = {"control": 0.5, "patient": 0.25}  # Of the median person.
INVERSE_TEMPERATURE = 3.0
SPREAD = 0.3  # Of the probit of a learning rate, and of the logarithm of an inverse temperature.
README = """These data are simulated. No person took part.

{size} controls and {size} patients each make 120 choices between A and B. The better option pays 1
with probability 0.8, and otherwise -1. The other pays 1 with probability 0.2. They change places
every 20 trials.

Everyone is a q-learning model. The median learning rate is {control} for controls and {patient} for
patients. The median inverse temperature is {beta:g} in both groups. Age has no effect.
"""


def files() -> dict[str, str]:
    random, count = np.random.default_rng(SEED), 2 * GROUP_SIZE
    people = pd.DataFrame({"subject": [f"s{n + 1:02}" for n in range(count)]})
    people["group"] = np.repeat(list(LEARNING_RATES), GROUP_SIZE)
    people["age"] = random.integers(20, 66, count)
    median = norm.ppf(people["group"].map(LEARNING_RATES))
    truth = pd.DataFrame({"participant": people["subject"]}).assign(
        learning_rate=norm.cdf(random.normal(median, SPREAD)),
        inverse_temperature=INVERSE_TEMPERATURE * random.lognormal(0, SPREAD, count),
    )
    task = choice.get_task("reversal", participants=list(people["subject"]), trials=120, seed=SEED)
    played = choice.simulate("q-learning", task, truth, seed=SEED).frame
    trials = played.rename(columns={"participant": "subject"}).astype({"reward": int})
    columns = ["subject", "trial", "choice", "reward", "better"]
    return {
        "README.txt": README.format(size=GROUP_SIZE, beta=INVERSE_TEMPERATURE, **LEARNING_RATES),
        "choices.csv": trials[columns].to_csv(index=False, lineterminator="\n"),
        "people.csv": people.to_csv(index=False, lineterminator="\n"),
    }


if __name__ == "__main__":
    for name, text in files().items():
        Path(samples.__file__).with_name(name).write_text(text, "utf-8")
