"""Experiments that only the fitted `ric` participants took part in."""

from dataclasses import replace

import numpy as np
import pandas as pd

from primacy.choice.inference.fitted import Fit
from primacy.choice.measures.intervals import t_test
from primacy.choice.tasks.bandit import Bandit
from primacy.studies.outcome_primacy.blocks import Blocks, Experiment, gaps, paired
from primacy.studies.outcome_primacy.findings import measures_over, spread
from primacy.studies.outcome_primacy.simulated import kinds
from primacy.studies.study import Tables

_LONG_BLOCK = 500


def show_forgone_payoffs(
    ric: Fit, experiment: Experiment, people: Blocks, simulations: int
) -> Tables:
    """Primacy when both payoffs are shown on every trial, beside the people's without that."""
    informed = replace(experiment, bandit=experiment.bandit.with_forgone_payoffs())
    observed = gaps(people.cells())
    runs = (gaps(blocks.cells()) for blocks in informed.runs(ric, simulations))
    values = [{"forgone": each.mean(), "forgone_t": t_test(observed, each).t} for each in runs]
    return {"results": measures_over("ric", values)}


def play_long_blocks(ric: Fit, experiment: Experiment, simulations: int) -> Tables:
    """Fig. 6: the underweighting of rare events on each trial, well past the hundredth."""
    rare, common = kinds(experiment.problems["p_high"].to_numpy()).values()
    runs = experiment.lasting(_LONG_BLOCK).runs(ric, simulations)
    shares = (blocks.by_problem(blocks.risky, blocks.answered) for blocks in runs)
    curves = np.array([each[common].mean(axis=0) - each[rare].mean(axis=0) for each in shares])
    curve = spread(curves).rename(columns={"measured": "difference"})
    return {
        "results": measures_over("ric", ({"long_run": each[-100:].mean()} for each in curves)),
        "rare_event_curves": curve.assign(trial=curve.index + 1, learner="ric"),
    }


def shift_safe_payoff(ric: Fit, problems: pd.DataFrame, simulations: int, shift: float) -> Tables:
    """One point of Fig. 7: primacy when the safe payoff M becomes M + `shift` |M|."""
    shifted = problems.assign(medium=problems["medium"] + shift * problems["medium"].abs())
    runs = Experiment(Bandit.from_trials(ric.trials, problems=shifted), shifted).runs(
        ric, simulations
    )
    low, high = np.transpose([paired(blocks.cells()).mean(axis=0) for blocks in runs])
    table = spread(pd.DataFrame({"after_low": low, "after_high": high, "primacy": high - low}))
    return {"safe_payoff_sweep": table.reset_index(names="measure").assign(shift=shift)}
