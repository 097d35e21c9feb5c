"""Go/no-go (Guitart-Masip et al. 2012)."""

from typing import ClassVar

import numpy as np

from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tasks.design import Participants, make_design, shuffled
from primacy.choice.tasks.paradigm import Better, Count, Paradigm
from primacy.choice.tasks.task import Task
from primacy.choice.trials import Trials

_OPTIONS = ("no-go", "go")
_CUES = np.array(["go-to-win", "go-to-avoid", "no-go-to-win", "no-go-to-avoid"])
_GO, _WIN = np.array([True, True, False, False]), np.array([True, False, True, False])


class GoNoGo(Paradigm):
    """Four interleaved cues. Two pay 1 or 0, and two pay 0 or -1.

    In each pair of cues, one asks for go and the other for no-go. Trials show this task if their
    options are go and no-go.

    Attributes:
        probability: The right response's chance of the higher payoff. The wrong one has the rest.
        repeats: How often each cue is shown in a block.
    """

    name: ClassVar = "go-no-go"
    models: ClassVar = (
        "chance",
        "go-no-go",
        "go-bias",
        "pavlovian",
        "pavlovian-asymmetric",
        "pavlovian+free-first-rate",
    )

    probability: Better = 0.8
    repeats: Count = 60
    blocks: Count = 1

    def plan(self, participants: Participants, seed: int) -> Task:
        design = make_design(
            participants=participants, trials=len(_CUES) * self.repeats, blocks=self.blocks
        )
        cue = shuffled(design, seed, len(_CUES), self.repeats).ravel()
        design["context"] = _CUES[cue]
        design["valence"] = np.where(_WIN[cue], "win", "lose")
        right = _GO[cue, None] == [False, True]
        chance = np.where(right, self.probability, round(1 - self.probability, 12))
        high = 1.0 * _WIN[cue, None]
        return self.named(Bandit.from_chances(design, _OPTIONS, chance, high, high - 1))

    @staticmethod
    def is_shown_by(trials: Trials) -> bool:
        spelled = {"".join(filter(str.isalpha, label.lower())) for label in trials.options}
        return len(trials.options) == 2 and spelled == {"go", "nogo"}
