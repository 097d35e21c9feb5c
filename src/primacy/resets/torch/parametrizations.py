"""Weights that a layer computes from stored tensors, as under weight norm and spectral norm.

PyTorch has each of those two twice: as a parametrisation, and as an older forward hook.
"""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from torch.nn.utils.parametrizations import _SpectralNorm, _WeightNorm
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from primacy.resets.torch.networks import Networks, dotted, named_modules, tensors_of


@dataclass(frozen=True)
class ComputedWeight:
    """`module.attribute`, and the names of what it is computed from.

    Attributes:
        stored: All of those names.
        direction: What held the plain weight at first. It is None for a kind unknown to us.
        magnitude: Weight norm's lengths.
        singular_vectors: Spectral norm's running estimates, left and right.
    """

    name: str
    module: nn.Module
    attribute: str
    stored: tuple[str, ...]
    direction: str | None = None
    magnitude: str | None = None
    singular_vectors: tuple[str, ...] = ()
    dim: int = 0

    def lengths(self, values: Mapping[str, Tensor]) -> Tensor:
        """The magnitude at which the computed weight equals its direction, as in a new layer."""
        return torch.norm_except_dim(values[str(self.direction)], 2, self.dim)


def computed_weights(networks: Networks) -> list[ComputedWeight]:
    found = []
    for path, module in named_modules(networks).items():
        if parametrize.is_parametrized(module):
            found += [_parametrized(path, module, name) for name in module.parametrizations]  # type: ignore[union-attr]
        hooks = module._forward_pre_hooks.values()
        found += [
            _hooked(path, module, h) for h in hooks if isinstance(h, WeightNorm | SpectralNorm)
        ]
    return found


@contextmanager
def plain_weights(networks: Networks) -> Iterator[None]:
    """Let `layer.weight` be the stored direction, so that an initialiser writes into that.

    Use it within `borrowed`, which puts back what the hooks had computed.
    """
    tensors, patched = tensors_of(networks), []
    for weight in (w for w in computed_weights(networks) if w.direction):
        direction = tensors[str(weight.direction)]
        if parametrize.is_parametrized(weight.module, weight.attribute):
            patched.append(weight.module.parametrizations[weight.attribute])  # type: ignore[index]
            patched[-1].forward = lambda direction=direction: direction
        else:
            setattr(weight.module, weight.attribute, direction.data)
    try:
        yield
    finally:
        for chain in patched:
            vars(chain).pop("forward", None)


@torch.no_grad()
def update_singular_vectors(networks: Networks, changed: Container[str]) -> None:
    """Spectral norm divides by uᵀWv, which is the largest singular value only for W's own u, v."""
    tensors = tensors_of(networks)
    for weight in computed_weights(networks):
        if weight.singular_vectors and weight.direction in changed:
            matrix = tensors[str(weight.direction)].movedim(weight.dim, 0).flatten(1).float()
            left, _, right = torch.linalg.svd(matrix.nan_to_num(0, 0, 0), full_matrices=False)
            for name, vector in zip(weight.singular_vectors, (left[:, 0], right[0]), strict=True):
                tensors[name].copy_(vector)


def _parametrized(path: str, module: nn.Module, attribute: str) -> ComputedWeight:
    chain = module.parametrizations[attribute]  # type: ignore[index]
    prefix = dotted(path, "parametrizations", attribute)
    common = dotted(path, attribute), module, attribute, tuple(tensors_of({prefix: chain}))
    match list(chain):
        case [_WeightNorm() as norm]:
            magnitude, direction = f"{prefix}.original0", f"{prefix}.original1"
            return ComputedWeight(*common, direction, magnitude, dim=norm.dim)
        case [_SpectralNorm() as norm]:
            vectors = (f"{prefix}.0._u", f"{prefix}.0._v") if hasattr(norm, "_u") else ()
            return ComputedWeight(*common, f"{prefix}.original", None, vectors, norm.dim)
    return ComputedWeight(*common)


def _hooked(path: str, module: nn.Module, hook: WeightNorm | SpectralNorm) -> ComputedWeight:
    name = dotted(path, hook.name)
    if isinstance(hook, WeightNorm):
        pair = f"{name}_v", f"{name}_g"
        return ComputedWeight(name, module, hook.name, pair, *pair, dim=hook.dim)
    stored = f"{name}_orig", f"{name}_u", f"{name}_v"
    return ComputedWeight(name, module, hook.name, stored, stored[0], None, stored[1:], hook.dim)
