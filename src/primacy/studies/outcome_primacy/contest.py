"""Table 1: how well models predict the competition set, having seen only the estimation set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from primacy.choice.inference.fitted import Fit
from primacy.choice.models.model import Model
from primacy.choice.simulation.playing import Given
from primacy.choice.tasks.bandit import Bandit
from primacy.studies.outcome_primacy.blocks import Blocks, Experiment, gaps
from primacy.studies.outcome_primacy.findings import joined, measures, measures_over
from primacy.studies.outcome_primacy.learners import in_estimation_set
from primacy.studies.outcome_primacy.prediction import fit_homogeneous, predict, scores
from primacy.studies.outcome_primacy.published import BASELINES, HOMOGENEOUS
from primacy.studies.study import Tables

SETS = ("estimation", "competition")
_PLAYERS = 64  # One full group of the simulator.
_RUNS_FOR_PRIMACY = 20


@dataclass(frozen=True, eq=False)
class Contest:
    """The people's blocks, and the Monte Carlo `error` that a predicted rate may have."""

    experiment: Experiment
    people: Blocks
    error: float

    def entries(self, fits: Mapping[str, Fit], evaluations: int) -> list[Callable[[], Tables]]:
        """The independent jobs that make the table, the longest first."""
        return [
            *(partial(self.search, fits[name], evaluations) for name in HOMOGENEOUS),
            *(partial(self.enter, name, name, values) for name, values in BASELINES.items()),
            *(
                partial(self.enter_homogeneous, f"{name}-published", name, values)
                for name, values in HOMOGENEOUS.items()
            ),
            partial(self.enter_heterogeneous, fits["ric"]),
            self.sampling_noise,
        ]

    def enter(self, learner: str, model: str | Model, parameters: Given) -> Tables:
        """Score a model whose players all have the same parameters."""
        return joined(
            self._score(learner, name, predict(model, parameters, experiment, self.error))
            for name, experiment in self._crowds.items()
        )

    def enter_homogeneous(self, learner: str, model: str | Model, parameters: Given) -> Tables:
        """Score a model, and measure its primacy in the people's experiment."""
        runs = self.experiment.runs(model, _RUNS_FOR_PRIMACY, parameters)
        primacy = measures_over(learner, ({"primacy": gaps(run.cells()).mean()} for run in runs))
        return joined([self.enter(learner, model, parameters), {"results": primacy}])

    def search(self, fit: Fit, evaluations: int) -> Tables:
        """Fit a homogeneous model, starting from the median of the individual estimates."""
        learner, origin = f"{fit.model.name}-homogeneous", in_estimation_set(fit).median()
        crowd, observed = self._crowds["estimation"], self._observed("estimation")
        found = fit_homogeneous(fit.model, origin, crowd, observed, evaluations)
        entry = self.enter_homogeneous(learner, fit.model, found)
        return joined([entry, {"results": measures(learner, found)}])

    def enter_heterogeneous(self, ric: Fit) -> Tables:
        """The estimation set's fits play their own 12 problems, and every competition problem."""
        estimates, learner = in_estimation_set(ric), "ric-heterogeneous"
        own = predict(ric.model, ric.estimates, self.experiment, self.error)
        everywhere = {
            name: predict(
                ric.model, estimates, self._crowd(name, list(estimates.index)), self.error
            )
            for name in SETS
        }
        unseen = scores(everywhere["estimation"], self._observed("estimation"))["msd"]
        return joined(
            [
                self._score(learner, "estimation", own[self._in("estimation")]),
                self._score(learner, "competition", everywhere["competition"]),
                {"results": measures(learner, {"estimation_msd_everywhere": unseen})},
            ]
        )

    def sampling_noise(self) -> Tables:
        """The MSD that a perfect model would have, since only 20 people played each problem."""
        squared_errors = pd.Series(self.people.rates()).groupby(self.people.problem).sem() ** 2
        floors = {f"{name}_msd": 1000 * squared_errors[self._in(name)].mean() for name in SETS}
        return {"results": measures("sampling-noise", floors)}

    def _score(self, learner: str, name: str, predicted: np.ndarray) -> Tables:
        observed = self._observed(name)
        values = {f"{name}_{score}": value for score, value in scores(predicted, observed).items()}
        rows = self.experiment.problems.loc[self._in(name), ["problem", "set"]]
        return {
            "results": measures(learner, values),
            "predictions": rows.assign(learner=learner, predicted=predicted, observed=observed),
        }

    def _in(self, name: str) -> np.ndarray:
        return (self.experiment.problems["set"] == name).to_numpy()

    def _observed(self, name: str) -> np.ndarray:
        return self.people.by_problem(self.people.rates())[self._in(name)]

    def _crowd(self, name: str, players: int | Sequence[str]) -> Experiment:
        """An experiment in which everyone plays every problem of a set."""
        problems = self.experiment.problems[self._in(name)]
        return Experiment(Bandit.from_problems(problems, participants=players), problems)

    @cached_property
    def _crowds(self) -> dict[str, Experiment]:
        return {name: self._crowd(name, _PLAYERS) for name in SETS}
