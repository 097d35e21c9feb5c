"""`Paradigm`: a kind of task, with its settings."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tasks.design import Participants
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
        return cls.named(Bandit.from_trials(trials))

    @classmethod
    def named(cls, task: Task) -> Task:
        """The task under this paradigm's name, with its usual models."""
        return replace(task, name=cls.name, models=cls.models)
