"""False positives, coverage and power of an effect, beside t-tests on separate fits.

Every study asks `learning_rate ~ treatment`. The truth is no effect, an effect on the inverse
temperature alone, or one on the learning rate.

    python benchmarks/nuts_effects.py
"""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tyro
from nuts_records import markdown, run, share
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
    fitted = choice.fit(trials, MODEL, effects=f"{TESTED} ~ {COLUMN}", seed=number)
    low, high = [np.nan] * 2 if fitted.doubt else fitted.effects[["low", "high"]].iloc[0]
    true = np.diff(population.parameters[TESTED].means).item()
    return {"true": true, "low": low, "high": high} | t_tests(trials, population.effect.within)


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
        return share((p.abs() < 0.05) & ~(real & np.signbit(p)))

    return {
        "Found by NUTS": share((own["low"] > 0) | (own["high"] < 0) & (not real)),
        "t-test, maximum likelihood": by_t_test(own["ml"]),
        "t-test, empirical Bayes": by_t_test(own["eb"]),
        "Coverage": share(sound["true"].between(sound["low"], sound["high"])),
        "Unconverged": str(len(own) - len(sound)),
    }


def main(studies: int = 200, seed: int = 2026, out: Path = Path("out/nuts_effects")) -> None:
    """Print a table. An interrupted run resumes in OUT."""
    cases = {f"{d}: {t.lower()}": partial(study, d, t, seed) for d in DESIGNS for t in TRUTHS}
    by_case = run(cases, studies, out / f"{seed}.jsonl").groupby("case", sort=False)
    print(markdown(pd.DataFrame({"Case": case} | summary(own) for case, own in by_case)))


if __name__ == "__main__":
    tyro.cli(main)
