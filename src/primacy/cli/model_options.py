"""The flags that the modelling commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import tyro

from primacy.errors import InputError

if TYPE_CHECKING:
    from primacy.choice.models.model import Model
    from primacy.choice.tasks.task import Task
    from primacy.choice.trials import Trials

# `--model ric arbitrary` and `--model ric --model arbitrary` mean the same.
Names = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]


@dataclass(frozen=True)
class FittingFlags:
    """Which models to fit, and how."""

    model: Annotated[Names, tyro.conf.arg(metavar="NAME [NAME ...]")] = ()
    """ric, arbitrary, power-law, q-learning, win-stay or chance; parts joined by +, as in
    ric+trace; or a set: usual (for the task), rivals or ric-claims."""
    fix: Annotated[Names, tyro.conf.arg(metavar="NAME=VALUE")] = ()
    """Hold a parameter at a value, in every model that has it."""
    bound: Annotated[Names, tyro.conf.arg(metavar="NAME=LOW:HIGH")] = ()
    """Give a parameter other bounds, in every model that has it."""
    starts: int = 8
    """Descents for each participant."""
    seed: int = 0
    """Seed of the search and of any simulation."""

    def models(self, *default: "str | Model", task: "Trials | Task | None" = None) -> "list[Model]":
        """With a `task`, or its trials, the set usual is that task's."""
        from primacy.choice.inference.fit_set import models_for

        for setting in flat(self.fix):
            if ":" in setting:
                raise InputError(f"--fix takes one value. For a range, write --bound {setting}.")
        for setting in flat(self.bound):
            if ":" not in setting:
                raise InputError(f"--bound takes LOW:HIGH. For one value, write --fix {setting}.")
        return models_for(task, flat(self.model) or default, flat(self.fix + self.bound))


FittingOptions = Annotated[FittingFlags, tyro.conf.OmitArgPrefixes]
USUAL_FITTING = FittingFlags()


def flat(groups: Sequence[Sequence[str]]) -> list[str]:
    return [name for group in groups for name in group]
