"""Callbacks for the interventions that are gentler than a reset."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback

from primacy.resets.measures import DORMANT_SCORE
from primacy.resets.reset import Parameters, Reset, require_rate, require_threshold
from primacy.resets.sb3.algorithms import agent_of, torch_agent_of
from primacy.resets.sb3.buffers import Buffer
from primacy.resets.torch import L2Init, Projection
from primacy.resets.torch.drawing import Initialize


class ReDoCallback(BaseCallback):
    """Recycles dormant units every so many steps, and logs `redo/units`. See `torch.ReDo`.

    Args:
        factory: As for `ResetCallback`, and so is `initialize`.
    """

    def __init__(
        self,
        every: int = 1_000,
        threshold: float = DORMANT_SCORE,
        *,
        factory: Callable[[], Any] | None = None,
        initialize: Initialize | None = None,
    ) -> None:
        super().__init__()
        require_threshold(threshold)
        self._schedule, self._settings = Reset(every=every), (every, threshold)
        self._drawing = factory, initialize

    def _on_training_start(self) -> None:
        agent, self._buffer = agent_of(self.model, *self._drawing), Buffer(self.model)
        self._buffer.remember_rollout()
        self._redo = agent.redo(lambda: self._buffer.sample(self._seen).batch, *self._settings)
        self._seen: int = self.model.num_timesteps - 1

    def _on_rollout_start(self) -> None:
        now = self.model.num_timesteps
        learning = self.model._n_updates and not self._buffer.is_empty()
        if learning and self._schedule.is_due(now, self._seen):
            self.logger.record("redo/units", self._redo.apply())
        self._seen = now

    def _on_rollout_end(self) -> None:
        self._buffer.remember_rollout()

    def _on_step(self) -> bool:
        return True


class _HookCallback(BaseCallback):
    """Hooks into the optimisers while the model learns. `model.save` keeps the starting point."""

    def __init__(self, build: Callable[..., L2Init | Projection], attribute: str) -> None:
        super().__init__()
        self._build, self._attribute = build, attribute
        self._hooked: L2Init | Projection | None = None

    def _on_training_start(self) -> None:
        self._on_training_end()  # An interrupted call to `learn` leaves its hooks behind.
        agent, saved = torch_agent_of(self.model), getattr(self.model, self._attribute, None)
        start = saved and {name: torch.as_tensor(array) for name, array in saved.items()}
        self._hooked = self._build(agent.networks, agent.anatomy.optimizers(), start=start)
        arrays = {name: x.cpu().numpy() for name, x in self._hooked.start.items()}
        setattr(self.model, self._attribute, arrays)

    def _on_training_end(self) -> None:
        if self._hooked:
            self._hooked.remove()

    def _on_step(self) -> bool:
        return True


class L2InitCallback(_HookCallback):
    """After each update, moves the weights `rate` of the way to their start. See `torch.L2Init`.

    For SBX, chain `primacy.resets.jax.l2_init` into the policy's `optimizer_class` instead.
    """

    def __init__(self, rate: float, *, parameters: Parameters | None = None) -> None:
        require_rate(rate)
        super().__init__(partial(L2Init, rate=rate, parameters=parameters), "primacy_first_weights")


class ProjectionCallback(_HookCallback):
    """After each update, gives normalised weights their first norm. See `torch.Projection`.

    For SBX, chain `primacy.resets.jax.projection` into the policy's `optimizer_class` instead.
    """

    def __init__(self, *, parameters: Parameters | None = None) -> None:
        super().__init__(partial(Projection, parameters=parameters), "primacy_first_norms")
