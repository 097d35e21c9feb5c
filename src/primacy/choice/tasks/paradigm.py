"""`Paradigm`: a kind of task, with its settings."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, ClassVar

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tasks.design import Participants
from primacy.choice.tasks.schedules import REMEDY
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials

Count = Annotated[int, Field(ge=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Better = Annotated[float, Field(gt=0.5, le=1)]
"""The better option's chance of the high payoff. The worse one has the rest."""


class Paradigm(BaseModel):
    """Its fields are the settings of a new experiment. A replay takes its own from the trials."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]
    models: ClassVar[tuple[str, ...]]
    changes: ClassVar[bool] = False  # Whether what an option pays must change within a block.

    @abstractmethod
    def plan(self, participants: Participants, seed: int) -> Task:
        """A new experiment. The seed fixes what is settled beforehand, such as orders of cues."""

    @staticmethod
    @abstractmethod
    def is_shown_by(trials: Trials) -> bool:
        """Whether trials that name no task are plainly of this kind."""

    @classmethod
    def replay(cls, trials: Trials) -> Task:
        """The experiment that gave `trials`. Unless payoffs depend on choices, it is a bandit."""
        bandit = Bandit.from_trials(trials)
        if cls.changes and not bandit.doubt and _is_estimated_as_fixed(bandit, trials):
            fixed = f"These trials do not show how the payoffs of the {cls.name} task changed."
            bandit = replace(bandit, doubt=f"{fixed} {REMEDY}")
        return cls.named(bandit)

    @classmethod
    def named(cls, task: Task) -> Task:
        """The task under this paradigm's name, with its usual models."""
        return replace(task, name=cls.name, models=cls.models)


def _is_estimated_as_fixed(bandit: Bandit, trials: Trials) -> bool:
    listed = (kind + label for kind in ("payoff_", "probability_") for label in trials.options)
    if trials.frame.columns.isin(["better", *listed]).any():
        return False
    by_unit = pd.DataFrame(bandit.distribution).groupby([trials.block_codes, trials.context_codes])
    return by_unit.min().equals(by_unit.max())
