"""An SBX model, as the JAX adapter needs it."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from primacy.resets import jax as adapter
from primacy.resets import measures
from primacy.resets.diagnostics import Diagnostics
from primacy.resets.jax.trees import Tree
from primacy.resets.reset import Reset
from primacy.resets.sb3 import train_states
from primacy.resets.sb3.buffers import Inputs, Sample
from primacy.resets.sb3.jax_interventions import JaxReDo, JaxResetter

_IN_POLICY = "actor", "qf", "qf1", "qf2", "vf"
_TEMPERATURE = "ent_coef"


class JaxAgent:
    """Its networks have SBX's names: `actor`, `qf` or `qf1` and `qf2` or `vf`, and `ent_coef`."""

    def __init__(self, model: Any) -> None:
        self.model = model
        # SBX keeps each network in an attribute `NAME_state`, of the policy or of the model.
        self._owners = {n: model.policy for n in _IN_POLICY if hasattr(model.policy, f"{n}_state")}
        self._soft = hasattr(model, f"{_TEMPERATURE}_state")
        if self._soft and isinstance(model.ent_coef_init, str):
            self._owners[_TEMPERATURE] = model
        self._on_policy = isinstance(model, OnPolicyAlgorithm)

    @property
    def states(self) -> dict[str, Any]:
        return {name: getattr(owner, f"{name}_state") for name, owner in self._owners.items()}

    @states.setter
    def states(self, states: dict[str, Any]) -> None:
        for name, state in states.items():
            setattr(self._owners[name], f"{name}_state", state)

    def resetter(self, reset: Reset) -> JaxResetter:
        return JaxResetter(self, reset)

    def redo(self, batch: Callable[[], Inputs], every: int, threshold: float) -> JaxReDo:
        return JaxReDo(self, lambda: self._flattened(batch()), threshold)

    def diagnose(self, sample: Sample, seed: int) -> Diagnostics:
        key, discount = jax.random.key(seed), self.model.gamma
        now, fresh = train_states.variables(self.states), self.draw(key)
        batch, newest = self._flattened(sample.batch), self._flattened(sample.newest)
        found = adapter.diagnose(
            now, fresh, batch, self.values, trained=train_states.trained, seed=seed
        )
        hidden = self._hidden(now, batch, "") | self._hidden(fresh, batch, "fresh_")
        values, bonus = self._values_and_bonus(now, newest, key)
        experience = sample.experience(np.asarray(values), discount * float(bonus))
        return dataclasses.replace(found, **hidden).with_value_bias(experience, discount)

    def new_states(self, key: jax.Array, optimizer_class: Any = None) -> dict[str, Any]:
        """The policy's states as its own `build` makes them, on a copy."""
        model, policy = self.model, copy.copy(self.model.policy)
        # `build` samples from the spaces, and exploration draws from the same generator.
        policy.observation_space = copy.deepcopy(policy.observation_space)
        policy.action_space = copy.deepcopy(policy.action_space)
        policy.optimizer_class = optimizer_class or policy.optimizer_class
        if self._on_policy:
            policy.build(key, model.lr_schedule, model.max_grad_norm)
        elif "actor" in self._owners:
            policy.build(key, model.lr_schedule, model.qf_learning_rate)
        else:
            policy.build(key, model.lr_schedule)
        return {n: getattr(policy, f"{n}_state") for n in self._owners if n != _TEMPERATURE}

    def draw(self, key: jax.Array) -> Tree:
        fresh = train_states.variables(self.new_states(key))
        if _TEMPERATURE in self._owners:
            fresh[_TEMPERATURE] = jax.tree.map(jnp.asarray, self.model.ent_coef.init(key))
        return fresh

    def outputs(self, variables: Tree) -> Any:
        """Every network's output for a blank input."""
        seen, acted = self.model.observation_space, self.model.action_space
        shape = (spaces.flatdim(seen),) if isinstance(seen, spaces.Dict) else seen.shape
        blank = Inputs(jnp.zeros((1, *shape)), jnp.zeros((1, *acted.shape)))
        return self.forward(variables, blank)

    def forward(self, variables: Tree, inputs: Inputs) -> Any:
        outputs = self._run(variables, inputs)
        if self._soft or self._on_policy:
            outputs["actor"] = outputs["actor"].sample(seed=jax.random.key(0))
        return outputs, variables.get(_TEMPERATURE)

    def values(self, variables: Tree, inputs: Inputs) -> jax.Array:
        """One estimate for each sample, averaged over critics and quantiles."""
        critics = [self._output(n, variables, inputs) for n in variables if n in _IN_POLICY[1:]]
        if "actor" not in variables:
            taken = inputs.actions.astype(int).reshape(-1, 1)
            return jnp.take_along_axis(critics[0], taken, axis=1)[:, 0]
        return jnp.stack(critics).mean(axis=-1).reshape(-1, len(inputs.actions)).mean(axis=0)

    @cached_property
    def _values_and_bonus(self) -> Callable[..., Any]:
        def measure(variables: Tree, inputs: Inputs, key: jax.Array) -> tuple[Any, Any]:
            if not self._soft:
                return self.values(variables, inputs), 0.0
            policy, fixed = self._output("actor", variables, inputs), self.model.ent_coef_state
            temperature = fixed.apply_fn(variables.get(_TEMPERATURE, {"params": fixed.params}))
            entropy = -policy.log_prob(policy.sample(seed=key)).mean()
            return self.values(variables, inputs), temperature * entropy

        return jax.jit(measure)

    def _hidden(self, variables: Tree, batch: Inputs, prefix: str) -> dict[str, float]:
        """A callback sees through the `vmap` over critics, which Flax's own capture does not."""
        outputs: list[np.ndarray] = []

        def watched(activation: Callable[..., jax.Array], x: jax.Array) -> jax.Array:
            y = activation(x)
            jax.debug.callback(lambda y: outputs.append(np.asarray(y)), y, ordered=True)
            return y

        def run(variables: Tree, batch: Inputs) -> None:
            self._run(variables, batch, partial(watched, self.model.policy.activation_fn))

        jax.jit(run)(variables, batch)
        jax.effects_barrier()
        units = [output.reshape(-1, output.shape[-1]) for output in outputs]
        return {
            f"{prefix}dormant_share": measures.dormant_share([abs(x).mean(axis=0) for x in units]),
            f"{prefix}feature_rank": measures.feature_rank(units[-1] if units else np.empty(0)),
        }

    def _run(self, variables: Tree, inputs: Inputs, activation: Any = None) -> dict[str, Any]:
        names = [name for name in _IN_POLICY if name in variables]
        return {name: self._output(name, variables, inputs, activation) for name in names}

    def _output(self, name: str, variables: Tree, inputs: Inputs, activation: Any = None) -> Any:
        module = getattr(self.model.policy, name.rstrip("12"))
        module = module.clone(activation_fn=activation or module.activation_fn)
        takes_actions = name.startswith("qf") and "actor" in variables
        arguments = inputs if takes_actions else [inputs.observations]
        return module.apply(variables[name], *arguments, rngs={"dropout": jax.random.key(0)})

    def _flattened(self, inputs: Inputs) -> Inputs:
        if not isinstance(seen := inputs.observations, dict):
            return inputs
        parts = [seen[name] for name in self.model.observation_space]
        return inputs._replace(observations=np.concatenate(parts, axis=1))
