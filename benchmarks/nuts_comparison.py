"""How often the interval of a difference in held-out loss is wrong, in `compare --method nuts`.

People learn with one rate or with two, and both models are fitted. The interval should hold the
expected difference for a study of this size, which is taken to be the mean over all studies.

    python benchmarks/nuts_comparison.py

In each study 20 people play 120 trials of `reversal`, with a rate near 0.3, or two near 0.5 and
0.2. Studies that do not converge are left out: 2 of the 100 with `--studies 50`.
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tyro
from nuts_records import NUTS, markdown, run, share

from primacy import choice
from primacy.choice.evaluation.forecasting import held_out_scores, later_trials, ranking
from primacy.choice.hierarchy.design import designs_for
from primacy.choice.hierarchy.sampling import sample
from primacy.choice.streams import stream

SIMPLE, RICHER = "q-learning", "q-learning+asymmetric"
PEOPLE = 20
RATES = {"One rate": None, "Two rates": (0.5, 0.2)}


def study(rates: tuple[float, float] | None, seed: int, number: int) -> dict[str, Any]:
    random = stream(seed, "comparison", str(rates), str(number))
    task = choice.get_task("reversal", participants=PEOPLE, trials=120)

    def people(rate: float) -> np.ndarray:
        return random.beta(8 * rate, 8 * (1 - rate), PEOPLE)

    gain, loss = map(people, rates) if rates else [people(0.3)] * 2
    truth = {"positive_learning_rate": gain, "negative_learning_rate": loss}
    truth["inverse_temperature"] = random.lognormal(np.log(2), 0.4, PEOPLE)
    table = pd.DataFrame(truth, list(task.participants))
    trials = choice.simulate(RICHER, task, table, seed=int(random.integers(2**32)))
    models, scores, problems = [*map(choice.get_model, (SIMPLE, RICHER))], [], {}
    for model, design in zip(models, designs_for(trials, models, ()), strict=True):
        later = later_trials(trials, design, folds=4)
        draws = sample(trials, model, design, NUTS, seed=number, counted=~later)
        scores.append(held_out_scores(trials, model, draws, later))
        problems[model.name] = draws.problems
    second = ranking(pd.concat(scores), problems).iloc[1]
    gap = second["delta_held_out"] * (1 if second["model"] == SIMPLE else -1)
    return {"gap": gap, "margin": second["delta_held_out_high"] - second["delta_held_out"]}


def summary(own: pd.DataFrame) -> dict[str, str]:
    gap, margin = own.dropna()[["gap", "margin"]].to_numpy().T
    return {
        "Mean advantage of two rates": f"{gap.mean():.1f}",
        "Coverage": share(np.abs(gap - gap.mean()) <= margin),
        "Two rates clearly better": share(gap > margin),
        "One rate clearly better": share(gap < -margin),
        "Unconverged": str(len(own) - len(gap)),
    }


def main(studies: int = 100, seed: int = 2026, out: Path = Path("out/nuts_comparison")) -> None:
    """Print a table. An interrupted run resumes in OUT."""
    cases = {name: partial(study, rates, seed) for name, rates in RATES.items()}
    by_case = run(cases, studies, out / f"{seed}.jsonl").groupby("case", sort=False)
    print(markdown(pd.DataFrame({"Truth": case} | summary(own) for case, own in by_case)))


if __name__ == "__main__":
    tyro.cli(main)
