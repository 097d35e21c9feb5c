"""False positives, coverage and power of an effect, beside t-tests on separate fits.

Every study asks `learning_rate ~ treatment`. The truth is no effect, an effect on the inverse
temperature alone, or one on the learning rate. In a last case there is no effect, but 12 people
are set against 36 and vary twice as much.

    python benchmarks/nuts_effects.py

Q-learners play 100 trials of `reversal` a session. Their learning rate is 0.3 (SD 0.15), and their
inverse temperature 2 (SD 1). There are two groups of 20, or 20 people whose values correlate at 0.7
between two sessions. The t-tests are Welch's or paired. Like the other simulated studies, these use
seed 2026, 2 chains and 200 effective draws. They take about 40 core-minutes.
"""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tyro
from nuts_records import NUTS, markdown, run, share
from scipy.stats import ttest_ind, ttest_rel

from primacy import choice
from primacy.choice.evaluation.effect_power import simulated_study
from primacy.choice.simulation.population import Population, two_level_study
from primacy.choice.simulation.stated import COLUMN, LEVELS
from primacy.choice.streams import seed_for, stream

MODEL, TESTED = choice.get_model("q-learning"), "learning_rate"
TYPICAL = {"learning_rate": 0.3, "inverse_temperature": 2}
SPREAD = {"learning_rate": 0.15, "inverse_temperature": 1}
TRUTHS = {
    "No effect": ("learning_rate", 0.3),
    "Another parameter": ("inverse_temperature", 1),
    "True effect": ("learning_rate", 0.45),
}
DESIGNS = {"Between": (40, False), "Within": (20, True)}


@cache
def planned(design: str, truth: str) -> tuple[choice.Task, Population]:
    (people, within), (name, treated) = DESIGNS[design], TRUTHS[truth]
    others = {each: value for each, value in TYPICAL.items() if each != name}
    effect = choice.StatedEffect(
        parameter=name,
        control=TYPICAL[name],
        treated=treated,
        within=within,
        typical=others,
        spread=SPREAD,
    )
    task = choice.get_task("reversal", participants=people, trials=100)
    plan = two_level_study(task, people, within, stream(0, "roles"))
    return plan, Population.of(MODEL, task, effect)


def study(design: str, truth: str, seed: int, number: int) -> dict[str, Any]:
    plan, population = planned(design, truth)
    trials = simulated_study(MODEL, plan, population, seed_for(seed, design, truth), number)
    true = np.diff(population.parameters[TESTED].means).item()
    return {"true": true} | interval(trials, NUTS, number) | t_tests(trials, DESIGNS[design][1])


def unequal(nuts: choice.Nuts, seed: int, number: int) -> dict[str, Any]:
    """The small group has twice the standard deviation of the tested parameter, on its link."""
    task = choice.get_task("reversal", participants=48, trials=100)
    small = task.design["participant"].astype(int) <= 12
    plan = replace(task, design=task.design.assign(**{COLUMN: np.array(LEVELS)[1 * small]}))
    population, random = planned("Between", "No effect")[1], stream(seed, "unequal", str(number))
    people, (link, (mean, _), _) = population.draw(plan, random), population.parameters[TESTED]
    stretch = np.where(people[COLUMN] == LEVELS[1], 2, 1)
    people[TESTED] = link.value(mean + stretch * (link.predictor(people[TESTED].to_numpy()) - mean))
    trials = choice.simulate(MODEL, plan, people, seed=int(random.integers(2**32)))
    others = t_tests(trials, paired=False) if nuts == NUTS else {}
    return {"true": 0} | interval(trials, nuts, number) | others


def interval(trials: choice.Trials, nuts: choice.Nuts, seed: int) -> dict[str, float]:
    fitted = choice.fit(trials, MODEL, method=nuts, effects=f"{TESTED} ~ {COLUMN}", seed=seed)
    low, high = [np.nan] * 2 if fitted.doubt else fitted.effects[["low", "high"]].iloc[0]
    return {"low": low, "high": high}


def t_tests(trials: choice.Trials, paired: bool) -> dict[str, float]:
    """Each group or session is fitted alone. The sign of a p-value is that of the difference."""
    alone = [choice.fit(trials.select(trials.frame[COLUMN] == level), MODEL) for level in LEVELS]
    found = {}
    for method, fits in {"ml": alone, "eb": map(choice.fit_hierarchical, alone)}.items():
        control, treated = (each.estimates[TESTED].sort_index() for each in fits)
        test = (
            ttest_rel(treated, control) if paired else ttest_ind(treated, control, equal_var=False)
        )
        found[method] = float(np.copysign(test.pvalue, test.statistic))
    return found


def summary(own: pd.DataFrame) -> dict[str, str]:
    """Where there is a true effect, only a finding in its direction counts."""
    real, sound = bool(own["true"].iloc[0]), own.dropna(subset="low")

    def by_t_test(p: pd.Series) -> str:
        return share((p.abs() < 0.05) & ~(real & np.signbit(p))) if p.notna().any() else ""

    return {
        "Found by NUTS": share((own["low"] > 0) | (own["high"] < 0) & (not real)),
        "t-test, maximum likelihood": by_t_test(own["ml"]),
        "t-test, empirical Bayes": by_t_test(own["eb"]),
        "Coverage": share(sound["true"].between(sound["low"], sound["high"])),
        "Unconverged": str(len(own) - len(sound)),
    }


def main(
    studies: int = 100, seed: int = 2026, only: str = "", out: Path = Path("out/nuts_effects")
) -> None:
    """Print a table, of the cases that start with ONLY. An interrupted run resumes in OUT."""
    cases = {f"{d}: {t.lower()}": partial(study, d, t, seed) for d in DESIGNS for t in TRUTHS}
    one_spread = replace(NUTS, priors=choice.Prior(spread_ratio=0))
    cases["Unequal: no effect"] = partial(unequal, NUTS, seed)
    cases["Unequal: no effect, one spread"] = partial(unequal, one_spread, seed)
    cases = {name: each for name, each in cases.items() if name.lower().startswith(only)}
    by_case = run(cases, studies, out / f"{seed}.jsonl").groupby("case", sort=False)
    print(markdown(pd.DataFrame({"Case": case} | summary(own) for case, own in by_case)))


if __name__ == "__main__":
    tyro.cli(main)
