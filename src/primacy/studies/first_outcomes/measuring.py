"""All that is measured on one data set."""

from dataclasses import asdict, dataclass
from functools import cached_property

import pandas as pd

from primacy import choice
from primacy.choice.measures.offers import DesignError
from primacy.choice.streams import seed_for, stream
from primacy.progress import progress
from primacy.studies.first_outcomes.datasets import DataSet
from primacy.studies.first_outcomes.design import (
    OURS,
    PEOPLE,
    PLANTED,
    RIVALS,
    SEED,
    WITH,
    WITHOUT,
    Effort,
)
from primacy.studies.first_outcomes.hierarchy import Hierarchy, fit_hierarchy, values_of
from primacy.studies.first_outcomes.model import MODEL, PLACEBO, WEIGHT
from primacy.studies.first_outcomes.openings import episodes, openings, some_people

_WEIGHTS = {WITHOUT: 0.0, WITH: PLANTED}


@dataclass(frozen=True, eq=False)
class Measurer:
    data_set: DataSet
    trials: choice.Trials
    effort: Effort

    def parameters(self) -> pd.DataFrame:
        """The group's parameters: of the people, and of each simulated experiment."""
        tables = [self._fitted.table().assign(data=PEOPLE, repetition=0)]
        runs = [(kind, number) for kind in _WEIGHTS for number in range(self.effort.controls)]
        with progress(f"Controls for {self.data_set.name}", len(runs)) as advance:
            for kind, number in runs:
                trials = self._simulated(kind, number)
                fitted = self._fit(trials, f"{kind} {number}", self.effort.control_rounds)
                tables.append(fitted.table().assign(data=kind, repetition=number))
                advance(1)
        return pd.concat(tables)

    def placebo(self) -> pd.DataFrame:
        """The people's parameters, were it the second outcome that had an extra weight."""
        fitted = self._fit(self._openings, "placebo", self.effort.rounds, PLACEBO)
        return fitted.table().assign(data=PEOPLE)

    def tests(self) -> pd.DataFrame:
        """The calibrated test: of the people, and of one experiment without the extra weight."""
        tested = {PEOPLE: self.trials, WITHOUT: self._simulated(WITHOUT, 0)}
        return pd.DataFrame({"data": kind, **_test(trials)} for kind, trials in tested.items())

    def fits(self) -> pd.DataFrame:
        """Each person's fit and held-out loss under each model."""
        trials, tables = episodes(some_people(self.trials, self.effort.predicted_people)), []
        for model in (OURS | RIVALS).values():
            fitted = choice.fit(trials, model, starts=self.effort.starts, seed=SEED)
            held_out = choice.held_out_likelihood(fitted, folds=self.effort.folds)
            tables.append(fitted.table.merge(held_out))
        return pd.concat(tables)

    @cached_property
    def _openings(self) -> choice.Trials:
        return openings(self.trials, self.data_set.scaled_within, self.data_set.exponent)

    @cached_property
    def _task(self) -> choice.Task:
        return choice.task_of(self._openings)

    @cached_property
    def _fitted(self) -> Hierarchy:
        return self._fit(self._openings, PEOPLE, self.effort.rounds)

    def _fit(
        self, trials: choice.Trials, label: str, rounds: int, model: choice.Model = MODEL
    ) -> Hierarchy:
        return fit_hierarchy(trials, stream(SEED, self.data_set.name, label), rounds, model)

    def _simulated(self, kind: str, number: int) -> choice.Trials:
        """The people play again, each with a draw from their posterior but for the extra weight."""
        label = f"{self.data_set.name} {kind} {number}"
        values = values_of(self._fitted.draw(stream(SEED, "players", label)))
        players = pd.DataFrame(values).assign(
            participant=self._openings.participants, **{WEIGHT: _WEIGHTS[kind]}
        )
        return choice.simulate(MODEL, self._task, players, seed=seed_for(SEED, label))


def _test(trials: choice.Trials) -> dict[str, object]:
    try:
        found = asdict(choice.first_outcome_test(trials))
    except DesignError as error:
        unknown = dict.fromkeys(["estimate", "standard_error", "low", "high"], float("nan"))
        return unknown | {"unsupported": str(error)}
    return {"estimate": found.pop("difference"), **found, "unsupported": ""}
