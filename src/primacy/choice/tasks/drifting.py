"""Drifting payoffs (Daw et al. 2006)."""

from typing import Annotated, Any, ClassVar

import jax.numpy as jnp
import numpy as np
import pandas as pd
from jax.scipy.special import ndtri
from pydantic import Field

from primacy.choice.models.stepping import MOST_OPTIONS, by_option
from primacy.choice.tasks.design import Participants, make_design
from primacy.choice.tasks.paradigm import Count, Paradigm
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.trials import Trials

_Spread = Annotated[float, Field(ge=0)]
# Payoffs that drift differ from one trial to the next by less than this share of their variance.
_SMOOTH = 0.5


class Drifting(Paradigm):
    """Each mean takes a normal step on every trial, and decays towards `centre`.

    Trials show this task if their payoff or probability columns move in small steps.

    Attributes:
        decay: The share of a mean's distance from the centre that a trial keeps.
        drift: The SD of a step.
        noise: The SD of a payoff around its mean. Payoffs are rounded to whole points.
    """

    name: ClassVar = "drifting"
    models: ClassVar = (
        "chance",
        "win-stay",
        "q-learning",
        "kalman",
        "kalman+trace",
        "q-learning+free-first-rate",
    )
    changes: ClassVar = True

    trials: Count = 300
    blocks: Count = 1
    arms: Annotated[int, Field(ge=2, le=MOST_OPTIONS)] = 4
    centre: float = 50
    decay: Annotated[float, Field(ge=0, lt=1)] = 0.9836
    drift: _Spread = 2.8
    noise: _Spread = 4

    def plan(self, participants: Participants, seed: int) -> Task:
        return Task(
            self.name,
            design=make_design(participants=participants, trials=self.trials, blocks=self.blocks),
            options=tuple(str(arm + 1) for arm in range(self.arms)),
            start=_start,
            present=_present,
            respond=_respond,
            settings=self.model_dump(include={"centre", "decay", "drift", "noise"}),
            draws=self.arms,
            models=self.models,
            payoff_description="Each arm's mean payoff follows a random walk of its own.",
        )

    @staticmethod
    def is_shown_by(trials: Trials) -> bool:
        """Whether the payoff or probability columns take many values, in small steps."""
        same_block = np.diff(trials.block_codes) == 0
        for kind in "probability", "payoff":
            values = by_option(trials.frame, kind, trials.options, np.nan)
            if values is not None and not trials.contexts:
                steps = np.diff(values, axis=0)[same_block]
                steps = steps[np.isfinite(steps)]
                within = pd.DataFrame(values).groupby(trials.block_codes).var().mean().mean()
                if (
                    steps.size
                    and (steps != 0).mean() > 0.5
                    and (steps**2).mean() < _SMOOTH * within
                ):
                    return True
        return False


def _start(settings: Columns, row: Columns, random: Any) -> Any:
    """Means start as they would lie in the long run."""
    spread = settings["drift"] / jnp.sqrt(1 - settings["decay"] ** 2)
    return settings["centre"] + spread * ndtri(random)


def _present(settings: Columns, means: Any, row: Columns, random: Any) -> Columns:
    return {
        "payoff": jnp.round(means + settings["noise"] * ndtri(random)),
        "better": means.argmax(),
    }


def _respond(
    settings: Columns, means: Any, trial: Columns, choice: Any, random: Any
) -> tuple[Any, Columns]:
    kept = settings["centre"] + settings["decay"] * (means - settings["centre"])
    return kept + settings["drift"] * ndtri(random), {"reward": trial["payoff"][choice]}
