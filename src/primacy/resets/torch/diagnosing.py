"""Plasticity diagnostics for any PyTorch module."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, optim
from torch.overrides import TorchFunctionMode

from primacy.errors import InputError
from primacy.progress import log
from primacy.resets import measures
from primacy.resets.diagnostics import Diagnostics, Readings, side_by_side
from primacy.resets.torch.drawing import Factory, Initialize, Recipe
from primacy.resets.torch.first_weights import Evidence
from primacy.resets.torch.networks import Networks, borrowed, tensors_of, trained
from primacy.resets.torch.parametrizations import update_singular_vectors
from primacy.resets.torch.tracing import ACTIVATIONS, LAYERS


def diagnose(
    networks: Networks,
    *batch: Any,
    values: Callable[..., Any] | None = None,
    forward: Callable[..., Any] | None = None,
    factory: Factory | None = None,
    initialize: Initialize | None = None,
    initial_values: Mapping[str, float | Tensor] | None = None,
    seed: int = 0,
) -> Diagnostics:
    """Compare a trained network with a freshly drawn one. Call it between updates.

    Weights, gradients, statistics and random numbers are left as they were. The gradient norm is
    that of the `.grad` which your latest update left.

    Args:
        batch: The inputs, with samples along the first axis; about a thousand.
        values: `values(*batch)` gives the predictions that the probe trains; by default, the
            module's output.
        forward: Hidden layers are found as `forward(*batch)` runs, and the last one gives the rank.
            By default it is `values`.
        factory: Builds the fresh network. Without it or `initialize`, the fresh twins are NaN,
            unless the weights still look as PyTorch's own initialisers draw them.
        seed: Decides the fresh network and the probe's random targets.
    """
    predict: Any = values or networks
    if not callable(predict) or not batch:
        raise InputError("Pass a batch of inputs, and with several networks also `values`.")
    recipe = Recipe(networks, factory, initialize, initial_values or {})
    tensors, fresh = tensors_of(networks), recipe.draw(seed)
    names = [name for name in recipe.names if name in fresh or tensors[name].requires_grad]
    with borrowed(networks, seed):
        now = _read(networks, predict, forward or predict, batch, seed)
    gradient = measures.norm(_array(x.grad) for x in trained(networks) if x.grad is not None)
    if not (factory or initialize) and _unlike_the_defaults(recipe, names, fresh):
        _ask_for_a_factory()
        return side_by_side(now, Readings(*[math.nan] * len(now)), gradient)
    recipe.require(names, fresh)
    with borrowed(networks, seed):
        for name in names:
            tensors[name].data.copy_(fresh[name])
        update_singular_vectors(networks, names)
        new = _read(networks, predict, forward or predict, batch, seed)
    return side_by_side(now, new, gradient)


def _unlike_the_defaults(recipe: Recipe, names: list[str], fresh: Mapping[str, Tensor]) -> bool:
    return not set(names) <= fresh.keys() or bool(Evidence(recipe).ruled_out())


@cache
def _ask_for_a_factory() -> None:
    log.warning(
        "These weights do not show how they began, so no fresh network is measured beside them. "
        "For one, pass `factory`, such as factory=lambda: Critic(env)."
    )


class _HiddenLayers(TorchFunctionMode):
    """Sees each activation that a later layer reads, whether a module or a function applies it."""

    def __init__(self) -> None:
        super().__init__()
        self.activities: list[np.ndarray] = []
        self.features = torch.empty(0, 0)
        self._unread: list[Tensor] = []
        self._units_axis = -1

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "")
        if name.removesuffix("_") in ACTIVATIONS and result.ndim > 1:
            self._unread.append(result.movedim(self._units_axis, -1).flatten(end_dim=-2).clone())
        elif name in LAYERS:
            self._units_axis = 1 if name.startswith("conv") else -1
            for output in self._unread:
                self.activities.append(_array(output.abs().mean(dim=0)))
                self.features = output
            self._unread = []
        return result


def _read(
    networks: Networks,
    values: Callable[..., Any],
    forward: Callable[..., Any],
    batch: Sequence[Any],
    seed: int,
) -> Readings:
    with torch.no_grad(), _HiddenLayers() as hidden:
        forward(*batch)
    return Readings(
        dormant_share=measures.dormant_share(hidden.activities),
        feature_rank=measures.feature_rank(_array(hidden.features)),
        weight_norm=measures.norm(map(_array, trained(networks))),
        probe_loss=_probe(trained(networks), values, [_few(inputs) for inputs in batch], seed),
    )


@torch.enable_grad()
def _probe(
    parameters: list[Tensor], values: Callable[..., Any], batch: Sequence[Any], seed: int
) -> float:
    start = _joined(values(*batch)).detach()
    targets = start + torch.as_tensor(measures.probe_noise(start.shape, seed)).to(start)
    weights = [parameter.data for parameter in parameters]  # These have gradients of their own.
    adam = optim.Adam(weights, lr=measures.PROBE_RATE)

    def loss() -> Tensor:
        return (_joined(values(*batch)) - targets).square().mean()

    for _ in range(measures.PROBE_STEPS):
        gradients = torch.autograd.grad(loss(), parameters, allow_unused=True)
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient
        adam.step()
    return loss().item()


def _joined(predictions: Tensor | Sequence[Tensor]) -> Tensor:
    parts = [predictions] if isinstance(predictions, Tensor) else predictions
    return torch.cat([part.flatten() for part in parts]).float()


def _few(inputs: Any) -> Any:
    if isinstance(inputs, Mapping):
        return {name: _few(part) for name, part in inputs.items()}
    return measures.probe_samples(inputs)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to_dense().float().cpu().numpy()
