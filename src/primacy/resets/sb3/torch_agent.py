"""A model with a PyTorch policy, as the PyTorch adapter needs it."""

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from torch import Tensor

from primacy.errors import InputError
from primacy.resets import torch as adapter
from primacy.resets.diagnostics import Diagnostics
from primacy.resets.reset import Reset
from primacy.resets.sb3.anatomy import Anatomy
from primacy.resets.sb3.buffers import Inputs, Sample, mapped
from primacy.resets.torch.drawing import Initialize, Recipe
from primacy.resets.torch.first_weights import Evidence
from primacy.resets.torch.networks import Networks, borrowed, tensors_of


@dataclass(frozen=True)
class TorchAgent:
    """New weights come from a new policy, built as the model built its first."""

    anatomy: Anatomy
    factory: Callable[[], Any] | None = None
    initialize: Initialize | None = None

    @property
    def networks(self) -> Networks:
        return self.anatomy.networks(self.anatomy.model.policy)

    def resetter(self, reset: Reset) -> adapter.Resetter:
        anatomy = self.anatomy
        resetter = adapter.Resetter(
            reset,
            self.networks,
            anatomy.optimizers(),
            anatomy.targets(),
            forward=lambda: anatomy.outputs(*self._tensors(_blank(anatomy.model))),
            seed=anatomy.model.seed,
            **self._drawing,
        )
        self._require_drawn_by_policy(set(resetter.preview().parameter))
        return resetter

    def redo(self, batch: Callable[[], Inputs], every: int, threshold: float) -> adapter.ReDo:
        self._require_drawn_by_policy(tensors_of(self.networks))
        return adapter.ReDo(
            self.networks,
            self.anatomy.optimizers(),
            forward=lambda: self.anatomy.outputs(*self._tensors(batch())),
            every=every,
            threshold=threshold,
            seed=self.anatomy.model.seed,
            **self._drawing,
        )

    def diagnose(self, sample: Sample, seed: int) -> Diagnostics:
        anatomy, discount = self.anatomy, self.anatomy.model.gamma
        found = adapter.diagnose(
            self.networks,
            *self._tensors(sample.batch),
            values=anatomy.values,
            forward=anatomy.outputs,
            seed=seed,
            **self._drawing,
        )
        with borrowed(self.networks, seed), torch.no_grad():
            observations, actions = self._tensors(sample.newest)
            values = anatomy.values(observations, actions).cpu().numpy()
            experience = sample.experience(values, discount * anatomy.bonus(observations))
        return found.with_value_bias(experience, discount)

    @property
    def _drawing(self) -> dict[str, Any]:
        return {
            "factory": lambda: self.anatomy.networks((self.factory or self._new_policy)()),
            "initialize": self.initialize,
            "initial_values": self.anatomy.constants(),
        }

    def _new_policy(self) -> Any:
        model = self.anatomy.model
        # Copies, because a convolutional policy samples from its space to find its own size.
        own_spaces = copy.deepcopy((model.observation_space, model.action_space))
        noise = {"use_sde": model.use_sde} if isinstance(model, OnPolicyAlgorithm) else {}
        return model.policy_class(*own_spaces, model.lr_schedule, **noise, **model.policy_kwargs)

    def _require_drawn_by_policy(self, names: Collection[str]) -> None:
        """Refuse an untrained policy that has been drawn again since it was built."""
        if self.factory or self.initialize or self.anatomy.model._n_updates:
            return
        evidence = Evidence(Recipe(self.networks, **self._drawing))
        redrawn = [name for name in evidence.ruled_out() if name in names]
        if redrawn and not evidence.explain().unexplained:  # Such weights were trained elsewhere.
            raise InputError(
                f"{redrawn[0]} is not as a new policy draws it. If you initialised it yourself, "
                "pass that function as `initialize`; or pass `factory`, which builds a new policy."
            )

    def _tensors(self, inputs: Inputs) -> tuple[Any, Tensor]:
        return mapped(lambda x: torch.as_tensor(x, device=self.anatomy.model.device), inputs)


def _blank(model: Any) -> Inputs:
    def zeros(space: Any) -> Any:
        if isinstance(space, spaces.Dict):
            return {name: zeros(part) for name, part in space.items()}
        return np.zeros((1, *space.shape), space.dtype)

    return Inputs(zeros(model.observation_space), zeros(model.action_space).astype(np.float32))
