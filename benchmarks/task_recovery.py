"""Whether parameters come back from simulations of each task, at its default settings.

Run: python benchmarks/task_recovery.py [--participants 100] [--seed 0]
True values are uniform over the ranges below. Each participant is fitted alone, within the
model's usual bounds.

ORL's `perseverance_fading` acts only through `perseverance_weight`, so it is tried twice. Under
strong perseverance it partly comes back, and the weight is lost instead.
"""

import argparse

import pandas as pd

from primacy import choice
from primacy.choice.streams import stream

RATE = 0.1, 0.7
ORL = {
    "reward_learning_rate": (0.05, 0.4),
    "punishment_learning_rate": (0.02, 0.2),
    "frequency_weight": (0, 3),
    "perseverance_fading": (0.2, 1.5),
}
CASES = {
    "reversal": ("fictitious", {"learning_rate": RATE, "inverse_temperature": (0.5, 3)}),
    "pairs": (
        "gain-loss",
        {
            "positive_learning_rate": (0.05, 0.6),
            "negative_learning_rate": (0.05, 0.6),
            "inverse_temperature": (1, 7),
        },
    ),
    "go-no-go": (
        "pavlovian",
        {
            "learning_rate": (0.05, 0.5),
            "exploration": (0.01, 0.15),
            "outcome_sensitivity": (1, 8),
            "go_bias": (-1, 1.5),
            "pavlovian_bias": (0, 1),
        },
    ),
    "two-step": (
        "hybrid",
        {
            "learning_rate": RATE,
            "second_learning_rate": RATE,
            "inverse_temperature": (2, 8),
            "second_inverse_temperature": (2, 8),
            "eligibility": (0.2, 0.9),
            "perseveration": (0, 1),
            "model_based_weight": (0, 1),
        },
    ),
    "iowa": ("orl", ORL | {"perseverance_weight": (-2, 3)}),
    "iowa, with strong perseverance": ("orl", ORL | {"perseverance_weight": (3, 6)}),
    "drifting": (
        "kalman+initial_sd=4+initial_value=50+decay_centre=50",
        {"drift_sd": (0.2, 2), "inverse_temperature": (0.05, 0.3), "decay": (0.8, 1)},
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--participants", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    seed = arguments.seed
    print("| Task | Model | Rank correlation of truth and estimate |\n|---|---|---|")
    for case, (model, ranges) in CASES.items():
        name, comma, remark = case.partition(",")
        task = choice.get_task(name, participants=arguments.participants, seed=seed)
        random, people = stream(seed, "truth", name), task.participants
        values = {each: random.uniform(*ends, len(people)) for each, ends in ranges.items()}
        truth = pd.DataFrame(values, index=people)
        estimates = choice.fit(choice.simulate(model, task, truth, seed=seed), model).estimates
        correlations = truth.corrwith(estimates[list(ranges)], method="spearman")
        cells = ", ".join(f"`{each}` {value:.2f}" for each, value in correlations.items())
        print(f"| `{name}`{comma}{remark} | `{model}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
