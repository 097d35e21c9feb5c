"""Resets and ReDo on the train states of an SBX model."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import jax

from primacy.resets import jax as adapter
from primacy.resets.jax.redo import recycled
from primacy.resets.jax.trees import checksum
from primacy.resets.reset import Reset
from primacy.resets.sb3 import train_states
from primacy.resets.sb3.buffers import Inputs

if TYPE_CHECKING:
    import pandas as pd

    from primacy.resets.sb3.jax_agent import JaxAgent


class JaxResetter:
    """Replaces the model's states when a reset falls due."""

    def __init__(self, agent: JaxAgent, reset: Reset) -> None:
        self._agent, self._reset = agent, reset
        self._weights = adapter.Resetter(
            reset, agent.draw, forward=agent.outputs, trained=train_states.trained
        )

    def preview(self) -> pd.DataFrame:
        table = self._weights.preview(train_states.targets(self._agent.states))
        trained = table.parameter.str.split(".").str[1] == "params"
        return table.assign(optimizer=trained & (not self._reset.keep_optimizer))

    def step(self, now: int, *, since: int | None = None) -> bool:
        if not self._reset.is_due(now, since):
            return False
        agent, table = self._agent, self.preview()
        states, key = agent.states, jax.random.key(agent.model.seed or 0)
        variables, _, targets = self._weights.step(
            now,
            key,
            train_states.variables(states),
            None,
            train_states.targets(states),
            since=since,
        )
        restarted = [each.partition(".") for each in table.parameter[table.optimizer]]
        agent.states = {
            name: train_states.restarted(
                train_states.replaced(state, variables[name], targets.get(name)),
                [inner for network, _, inner in restarted if network == name],
                partial(self._separable_optimizer, name),
            )
            for name, state in states.items()
        }
        return True

    def _separable_optimizer(self, name: str) -> Any:
        wrapped = train_states.separable(self._agent.model.policy.optimizer_class)
        return self._agent.new_states(jax.random.key(0), wrapped)[name].tx


class JaxReDo:
    """Replaces the model's states with ones whose dormant units are recycled."""

    def __init__(self, agent: JaxAgent, batch: Callable[[], Inputs], threshold: float) -> None:
        self._agent, self._batch = agent, batch
        self._recycled = jax.jit(partial(recycled, agent.forward, threshold=threshold))

    def apply(self) -> int:
        agent, states = self._agent, self._agent.states
        old = train_states.variables(states)
        key = jax.random.fold_in(jax.random.key(agent.model.seed or 0), checksum(old))
        new, masks, count = self._recycled(old, agent.draw(key), self._batch())
        agent.states = {
            name: train_states.with_entries_restarted(
                train_states.replaced(state, new[name], None),
                {n.partition(".")[2]: x for n, x in masks.items() if n.startswith(f"{name}.")},
            )
            for name, state in states.items()
        }
        return int(count)
