"""`lean` without one of its parts. Each is named as a user's own agent is."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from primacy import deep
from primacy.deep.agents.lean import Lean
from primacy.deep.agents.value_losses import SquaredError


@dataclass(frozen=True, kw_only=True)
class Ablated(Lean):
    without: Literal["norm", "projection", "atoms", "reward-scale"] = "norm"

    def build(self, settings: deep.Settings, spaces: deep.Spaces) -> Any:
        whole = super().build(settings, spaces)
        changes = {
            "norm": {"model": replace(whole.model, critic_norm=None, actor_norm=None)},
            "projection": {"projection": dict},
            "atoms": {"model": replace(whole.model, outputs=1), "value_loss": SquaredError()},
            "reward-scale": {"reward_scale": None},
        }
        return replace(whole, **changes[self.without])
