"""The demo: both effects in a few minutes, without the network."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from primacy import choice
from primacy.choice.tournament import FILES
from primacy.progress import log
from primacy.studies import heavy_priming
from primacy.studies.arms import Design, compare_arms
from primacy.studies.study import StudyResult

STAND_IN = "gym:Pendulum-v1"
# The homogeneous `ric` of Shteingart, Neiman and Loewenstein (2013), but learning more slowly. At
# its rate of 0.4, the first outcome weighs hardly more than the second.
_LEARNERS = {"learning_rate": 0.1, "inverse_temperature": 52.0, "exploration": 0.2}


@dataclass(frozen=True)
class Demo:
    """`replayed` is the analysis of the fitted model's own play on the same problems."""

    simulated: bool
    analysis: choice.Analysis
    fit: choice.Fit
    replayed: choice.Analysis
    priming: StudyResult


def demo(out: Path) -> Demo:
    simulated = not any(file.path.exists() for file in FILES.values())
    log.info("1/3 Analysing %s.", "a SIMULATED cohort" if simulated else "the tournament's people")
    problems = choice.draw_problems(60, seed=0) if simulated else choice.read_problems("tournament")
    trials = _cohort(problems) if simulated else choice.read_trials("tournament")
    analysis = choice.analyze(trials)

    log.info("2/3 Fitting ric to each participant, and letting the fits play.")
    fit = choice.fit(trials, "ric")
    bandit = choice.Bandit.from_trials(trials, problems=problems)
    replayed = choice.analyze(choice.simulate(fit, bandit))

    log.info("3/3 Training small SAC agents: plain, heavily primed, and primed then reset.")
    priming = StudyResult("heavy-priming", "small", compare_arms(_priming(), out, "small"))
    return Demo(simulated, analysis, fit, replayed, priming)


def _cohort(problems: pd.DataFrame) -> choice.Trials:
    bandit = choice.Bandit.from_problems(problems, participants=100, blocks=12)
    return choice.simulate("ric", bandit, parameters=_LEARNERS)


def _priming() -> Design:
    """Without the control suite, Gymnasium's own pendulum stands in."""
    task = {"dmc:cartpole-swingup": 48_000} if find_spec("dm_control") else {STAND_IN: 8_000}
    sweep = heavy_priming.small_sweep(task, seeds=2)
    return Design(heavy_priming.design("small").description, sweep, heavy_priming.CONTRASTS)
