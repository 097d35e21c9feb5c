"""Callbacks. Both act between an update and the next rollout, and so after any evaluation."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from stable_baselines3.common.callbacks import BaseCallback

from primacy.errors import InputError
from primacy.progress import log
from primacy.resets.diagnostics import Diagnostics
from primacy.resets.measures import UPDATES_BETWEEN_DIAGNOSES
from primacy.resets.reset import Reset, require_reset
from primacy.resets.sb3.anatomy import Anatomy
from primacy.resets.sb3.diagnosing import diagnose
from primacy.resets.torch import Resetter
from primacy.resets.torch.drawing import Initialize

if TYPE_CHECKING:
    import pandas as pd

# The steps and updates up to which resets have been made. `model.save` keeps such attributes.
_CLOCK = "primacy_reset_clock"


class ResetCallback(BaseCallback):
    """Resets an agent on the schedule of `reset`, and logs `resets/count`.

    Steps are `model.num_timesteps`, summed over environments. No reset fires at the very end of
    `learn`; one that was due then fires when training goes on, also after a save and a load.

    Args:
        initialize: For layers with an initialiser of your own, as for `module.apply`.
    """

    def __init__(
        self, reset: Reset, *, initialize: Initialize | None = None, verbose: int = 0
    ) -> None:
        super().__init__(verbose)
        require_reset(reset)
        reset.is_due(0)  # A reset without a schedule is refused now.
        self.reset, self._initialize = reset, initialize

    def preview(self, model: Any) -> pd.DataFrame:
        """One row for each tensor of `model` that a reset would change."""
        return self._resetter_for(model).preview()

    def _on_training_start(self) -> None:
        self._resetter = self._resetter_for(self.model)
        now = self._clock()[self.reset.unit]
        self._seen = min(now, getattr(self.model, _CLOCK, {}).get(self.reset.unit, now - 1))
        last = self.locals["total_timesteps"] - 1
        if self.reset.unit == "steps" and now == 0 and not self.reset.count(last):
            log.warning("No reset falls within the %d steps of this call to learn.", last + 1)

    def _on_rollout_start(self) -> None:
        model: Any = self.model
        clock = self._clock()
        now = clock[self.reset.unit]
        if self._resetter.step(now, since=self._seen):
            if model.use_sde:
                model.actor.reset_noise(model.n_envs)
            if self.verbose:
                self.logger.info(f"Reset at step {model.num_timesteps}")
        self._seen = now
        setattr(model, _CLOCK, clock)

    def _on_step(self) -> bool:
        self.logger.record("resets/count", self.reset.count(self._seen))
        return True

    def _clock(self) -> dict[str, int]:
        return {"steps": int(self.model.num_timesteps), "updates": int(self.model._n_updates)}

    def _resetter_for(self, model: Any) -> Resetter:
        anatomy = Anatomy(model)
        return Resetter(
            self.reset,
            anatomy.networks,
            anatomy.optimizers,
            anatomy.targets,
            forward=anatomy.outputs,
            initialize=self._initialize,
            initial_values=anatomy.initial_values,
            seed=model.seed,
        )


class DiagnosticsCallback(BaseCallback):
    """Logs the diagnostics under `diagnostics/`, and keeps them in `history` by step.

    Args:
        every: The period in steps; by default, whatever takes 10,000 updates.
    """

    def __init__(self, every: int | None = None, *, initialize: Initialize | None = None) -> None:
        super().__init__()
        if every is not None and not every >= 1:
            raise InputError(f"`every` must be at least 1, not {every}.")
        self._every, self._initialize = every, initialize
        self.history: dict[int, Diagnostics] = {}

    def _on_training_start(self) -> None:
        Anatomy(self.model)  # An unsuitable algorithm is refused now.
        self._periods = self._periods_gone()

    def _on_rollout_start(self) -> None:
        if self._periods_gone() > self._periods:
            self._periods = self._periods_gone()
            found = diagnose(self.model, initialize=self._initialize)
            self.history[self.model.num_timesteps] = found
            for name, value in dataclasses.asdict(found).items():
                self.logger.record(f"diagnostics/{name}", value)

    def _on_step(self) -> bool:
        return True

    def _periods_gone(self) -> int:
        if self._every:
            return self.model.num_timesteps // self._every
        return self.model._n_updates // UPDATES_BETWEEN_DIAGNOSES
