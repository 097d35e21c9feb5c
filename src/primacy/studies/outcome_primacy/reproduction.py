"""The whole study, from the raw trials to its tables."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from operator import call
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.maximum import STARTS
from primacy.choice.measures.order.effect import first_outcome_test
from primacy.choice.simulation.playing import simulate
from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tournament import read_tournament, tournament_problems
from primacy.choice.trials import Trials
from primacy.studies.outcome_primacy import variations
from primacy.studies.outcome_primacy.blocks import Experiment
from primacy.studies.outcome_primacy.contest import Contest
from primacy.studies.outcome_primacy.findings import joined, measures
from primacy.studies.outcome_primacy.learners import fit_learners, measure_fits
from primacy.studies.outcome_primacy.parallel import in_parallel
from primacy.studies.outcome_primacy.people import measure_people
from primacy.studies.outcome_primacy.results import beside_published
from primacy.studies.outcome_primacy.simulated import measure_learner
from primacy.studies.study import Scale, Tables


@dataclass(frozen=True)
class Effort:
    """How much is searched and simulated.

    Attributes:
        starts: Descents for each participant's fit.
        simulations: Simulated experiments for each fitted model.
        figure_simulations: Those for Fig. 6, and for each point of Fig. 7.
        shifts: Points of Fig. 7, from -1 to 1.
        evaluations: The most that Nelder-Mead may use for a homogeneous model.
        prediction_standard_error: The Monte Carlo standard error of a predicted rate in Table 1.
    """

    starts: int = STARTS
    simulations: int = 50
    figure_simulations: int = 20
    shifts: int = 41
    evaluations: int = 100
    prediction_standard_error: float = 0.007


EFFORT = Effort()


def run(out: Path, scale: Scale, mask_zero_filled: bool = False) -> Tables:
    """Every table of the study. It is run in full at either `scale`; fits are kept in `out`.

    - `results`: each `quantity`, `published` and `measured`, with `standard_error`, `low`, `high`,
      a `note`, and the keys `learner` and `measure`. A model's error and interval are the SD of its
      simulated experiments and their 95% prediction interval.
    - `fits`: each person's estimates for each model, with the columns of `primacy fit`.
    - `predictions`: Table 1's `predicted` and `observed` risky rate for each problem.
    - `problems`, `primacy_curves`, `choice_rule`, `rare_event_curves` and `safe_payoff_sweep`: the
      data of Figures 1, 2, 3, 6 and 7.
    - `first_outcome_tests`: that test, for the people and one simulated experiment of three models.
    - `influence_curve` and `simulated_influence`: of the people, and of each simulated experiment.
    - `settings`: the numbers of starts and simulations.
    """
    trials = read_tournament(mask_zero_filled=mask_zero_filled)
    problems = tournament_problems()
    fits = fit_learners(trials, EFFORT.starts, out / "checkpoints")
    parts = in_parallel("Simulating", call, _jobs(trials, problems, fits, EFFORT))
    of_fits = [{"results": measures(name, values)} for name, values in measure_fits(fits).items()]
    tables = joined([*parts, *of_fits])
    settings = asdict(EFFORT) | {"zero_filled_rows": trials.source.notices[0]}
    return tables | {
        "results": beside_published(tables["results"]),
        "problems": problems.merge(tables["problems"]),
        "fits": pd.concat([each.table for each in fits.values()], ignore_index=True),
        "settings": pd.DataFrame([settings]),
    }


def _test_first_outcome(learner: str, trials: Callable[[], Trials]) -> Tables:
    row = {"learner": learner} | asdict(first_outcome_test(trials()))
    return {"first_outcome_tests": pd.DataFrame([row])}


def _jobs(
    trials: Trials, problems: pd.DataFrame, fits: Mapping[str, Fit], effort: Effort
) -> list[Callable[[], Tables]]:
    experiment = Experiment(Bandit.from_trials(trials, problems=problems), problems)
    people = experiment.blocks(trials.choice_codes, trials.frame["reward"].to_numpy())
    ric, many, some = fits["ric"], effort.simulations, effort.figure_simulations
    shifts = np.linspace(-1, 1, effort.shifts).round(9)
    return [
        partial(measure_people, trials),
        partial(_test_first_outcome, "people", lambda: trials),
        *(
            partial(_test_first_outcome, name, partial(simulate, fits[name], experiment.bandit))
            for name in ("ric", "arbitrary", "equal-weights")
        ),
        *(partial(measure_learner, each, experiment, people, many) for each in fits.values()),
        partial(variations.show_forgone_payoffs, ric, experiment, people, many),
        partial(variations.play_long_blocks, ric, experiment, some),
        *Contest(experiment, people, effort.prediction_standard_error).entries(
            fits, effort.evaluations
        ),
        *(partial(variations.shift_safe_payoff, ric, problems, some, shift) for shift in shifts),
    ]
