"""Resets and diagnostics for a model. The callbacks act between rollouts, after any evaluation."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stable_baselines3.common.callbacks import BaseCallback

from primacy.errors import InputError
from primacy.progress import log
from primacy.resets.diagnostics import Diagnostics
from primacy.resets.measures import UPDATES_BETWEEN_DIAGNOSES
from primacy.resets.reset import Reset, require_reset
from primacy.resets.sb3.algorithms import agent_of
from primacy.resets.sb3.buffers import Buffer
from primacy.resets.torch.drawing import Initialize

if TYPE_CHECKING:
    import pandas as pd

# The steps and updates up to which resets have been made. `model.save` keeps such attributes.
_CLOCK = "primacy_reset_clock"

# PPO and A2C count epochs or rollouts as updates.
_ON_POLICY_STEPS_BETWEEN_DIAGNOSES = 100_000


class ResetCallback(BaseCallback):
    """Resets an agent on the schedule of `reset`, and logs `resets/count`.

    Steps are `model.num_timesteps`, summed over environments. No reset fires at the very end of
    `learn`; one that was due then fires when training goes on, also after a save and a load.

    To go on, pass `reset_num_timesteps=False`, and save and load the replay buffer too. PPO counts
    its epochs as updates. `preview` shows the parameters' names, which start with:

    - `actor`, `critic` and `log_ent_coef` in SAC, TQC, CrossQ, TD3 and DDPG;
    - `q_net` in DQN, and `quantile_net` in QR-DQN;
    - `mlp_extractor`, `action_net`, `value_net` and `log_std` in PPO and A2C;
    - `actor`, `qf` (or `qf1` and `qf2`, or `vf`) and `ent_coef` in SBX.

    A partial reset in SBX gives the optimiser a step count for each array, so loading the saved
    model then needs primacy installed.

    Args:
        factory: Builds a new policy; by default, as the model built its first.
        initialize: What you applied to the policy after it was built, as for `module.apply`. A
            trained model no longer shows that you did.
    """

    def __init__(
        self,
        reset: Reset,
        *,
        factory: Callable[[], Any] | None = None,
        initialize: Initialize | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        require_reset(reset)
        reset.is_due(0)  # A reset without a schedule is refused now.
        self.reset, self._drawing = reset, (factory, initialize)

    def preview(self, model: Any) -> pd.DataFrame:
        """One row for each tensor of `model` that a reset would change."""
        return agent_of(model, *self._drawing).resetter(self.reset).preview()

    def _on_training_start(self) -> None:
        self._resetter = agent_of(self.model, *self._drawing).resetter(self.reset)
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
                model.policy.reset_noise(model.n_envs)
            if self.verbose:
                self.logger.info(f"Reset at step {model.num_timesteps}")
        self._seen = now
        setattr(model, _CLOCK, clock)

    def _on_step(self) -> bool:
        self.logger.record("resets/count", self.reset.count(self._seen))
        return True

    def _clock(self) -> dict[str, int]:
        return {"steps": int(self.model.num_timesteps), "updates": int(self.model._n_updates)}


def diagnose(
    model: Any,
    *,
    factory: Callable[[], Any] | None = None,
    initialize: Initialize | None = None,
    seed: int = 0,
) -> Diagnostics:
    """Compare the agent with a new one, on its buffer. It goes on exactly as it would have.

    PPO and A2C are measured on their last rollout, whose size limits the feature rank. SBX keeps no
    gradients, so its `gradient_norm` is NaN.
    """
    agent, buffer = agent_of(model, factory, initialize), Buffer(model)
    buffer.remember_rollout()
    return agent.diagnose(buffer.sample(seed), seed)


class DiagnosticsCallback(BaseCallback):
    """Logs the diagnostics under `diagnostics/`, and keeps them in `history` by step.

    Args:
        every: The period in steps. By default it is whatever takes 10,000 updates, or 100,000
            steps for PPO and A2C.
        factory: As for `ResetCallback`, and so is `initialize`.
    """

    def __init__(
        self,
        every: int | None = None,
        *,
        factory: Callable[[], Any] | None = None,
        initialize: Initialize | None = None,
    ) -> None:
        super().__init__()
        if every is not None and not every >= 1:
            raise InputError(f"`every` must be at least 1, not {every}.")
        self._every, self._drawing = every, (factory, initialize)
        self.history: dict[int, Diagnostics] = {}

    def _on_training_start(self) -> None:
        self._agent, self._buffer = agent_of(self.model, *self._drawing), Buffer(self.model)
        self._periods = self._periods_gone()

    def _on_rollout_start(self) -> None:
        if self._periods_gone() > self._periods:
            self._periods = self._periods_gone()
            found = self._agent.diagnose(self._buffer.sample(0), 0)
            self.history[self.model.num_timesteps] = found
            for name, value in dataclasses.asdict(found).items():
                self.logger.record(f"diagnostics/{name}", value)

    def _on_rollout_end(self) -> None:
        self._buffer.remember_rollout()

    def _on_step(self) -> bool:
        return True

    def _periods_gone(self) -> int:
        if self._every or self._buffer.on_policy:
            return self.model.num_timesteps // (self._every or _ON_POLICY_STEPS_BETWEEN_DIAGNOSES)
        return self.model._n_updates // UPDATES_BETWEEN_DIAGNOSES
