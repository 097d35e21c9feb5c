"""Fresh values for a network's tensors, from its factory or from its initialisers."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from primacy.errors import InputError, unknown_name
from primacy.resets.reset import layer_of, layers_of
from primacy.resets.torch.networks import (
    Networks,
    borrowed,
    dotted,
    modules_of,
    named_modules,
    own_tensors,
    seeded,
    tensors_of,
)
from primacy.resets.torch.parametrizations import (
    computed_weights,
    plain_weights,
    update_singular_vectors,
)

Initialize = Callable[[nn.Module], object]
Factory = Callable[[], Networks]
Draw = Callable[[int], dict[str, Tensor]]


@dataclass(frozen=True)
class Recipe:
    """How the user says that `networks` are drawn. Drawing leaves no trace on them."""

    networks: Networks
    factory: Factory | None = None
    initialize: Initialize | None = None
    initial_values: Mapping[str, float | Tensor] = field(default_factory=dict)

    def __post_init__(self) -> None:
        tensors = tensors_of(self.networks)
        if unknown := sorted(self.initial_values.keys() - tensors.keys()):
            raise unknown_name("parameter", unknown[0], tensors)
        if isinstance(self.factory, nn.Module) or not callable(self.factory or callable):
            raise InputError(
                "`factory` is a function that builds new networks, such as lambda: Critic(env)."
            )

    def draw(self, seed: int) -> dict[str, Tensor]:
        """New values by name, for the tensors that something sets."""
        fresh = self._built(self.factory, seed) if self.factory else self._initialized(seed)
        tensors = tensors_of(self.networks)
        for name, value in self.initial_values.items():
            blank = torch.empty_like(tensors[name], device="cpu")
            fresh[name] = blank.copy_(torch.as_tensor(value).detach())
        return fresh

    @cached_property
    def names(self) -> list[str]:
        """Everything that a full reset changes."""
        return _changeable(self.networks, self.initial_values if self.factory else self.draw(0))

    def require(self, names: Collection[str], fresh: Mapping[str, Tensor]) -> None:
        """Refuse if `fresh` lacks any of the names."""
        missing = [name for name in names if name not in fresh]
        if missing and self.factory:
            raise InputError(
                f"The factory makes no new {missing[0]} of the right shape. It must build the "
                f"networks anew, under the same names: {', '.join(layers_of(names))}."
            )
        if missing:
            raise InputError(
                f"No initialiser sets {', '.join(missing)}. Pass `factory`, a function that builds "
                f"the networks anew, or a constant as in initial_values={{{missing[0]!r}: 0.0}}."
            )

    def _built(self, factory: Factory, seed: int) -> dict[str, Tensor]:
        """A part that the factory shares with the networks in training is not new."""
        ours, in_training = tensors_of(self.networks), set(modules_of(self.networks))
        with seeded(self.networks, seed):
            new = factory()
            modules = [module for module in modules_of(new) if module not in in_training]
            if self.initialize:
                with torch.no_grad(), plain_weights(new):
                    for module in modules:
                        self.initialize(module)
        fresh = {
            name: x.detach().cpu()
            for name, x in tensors_of(new).items()
            if name in ours and x is not ours[name] and not is_lazy(x)
            if x.shape == ours[name].shape
        }
        weights = [w for w in computed_weights(new) if w.direction in fresh and self.initialize]
        return fresh | {w.magnitude: w.lengths(fresh) for w in weights if w.magnitude}

    def _initialized(self, seed: int) -> dict[str, Tensor]:
        """It is drawn on the CPU, so that a seed means one thing."""
        networks = self.networks
        with borrowed(networks, seed, "cpu"), torch.no_grad():
            before = tensors_of(networks)
            for tensor in (x for x in before.values() if x.requires_grad):
                tensor.data.fill_(math.nan)  # Whatever is still NaN afterwards was never drawn.
            versions = {name: tensor._version for name, tensor in before.items()}
            with plain_weights(networks):
                _run_initializers(networks, self.initialize)
            update_singular_vectors(networks, before)
            after = tensors_of(networks)
            for weight in computed_weights(networks):
                if weight.magnitude and after[weight.magnitude].isnan().any():
                    after[weight.magnitude].copy_(weight.lengths(after))
            return {
                name: new.detach().clone()
                for name, new in after.items()
                if name in before
                and (new.requires_grad or new is not before[name] or new._version > versions[name])
                and not new.isnan().any()
            }


def _changeable(networks: Networks, written: Collection[str]) -> list[str]:
    """Trained tensors, and unless frozen the buffers of layers and those that are `written`.

    Other buffers describe the task: those of a whole network, or of a normaliser of observations.
    """
    tensors, weights = tensors_of(networks), computed_weights(networks)
    parameters = {name: x for name, x in tensors.items() if isinstance(x, nn.Parameter)}
    frozen = {layer_of(name) for name, x in parameters.items() if not x.requires_grad}
    buffers = {
        dotted(path, name)
        for path, module in named_modules(networks).items()
        for name in own_tensors(module)
        if _is_layer(module)
    }
    buffers = {name for name in [*buffers, *written] if layer_of(name) not in frozen}
    for weight in weights:
        if any(tensors[name].requires_grad for name in weight.stored):
            buffers.update(weight.stored)
    buffers -= parameters.keys()
    return [name for name, tensor in tensors.items() if tensor.requires_grad or name in buffers]


def _is_layer(module: nn.Module) -> bool:
    children = [child for name, child in module.named_children() if name != "parametrizations"]
    innermost = not any(list(child.parameters()) for child in children)
    return innermost and bool(_own_initializer(module) or list(module.parameters()))


def _own_initializer(module: nn.Module) -> Callable[[], object] | None:
    return getattr(module, "reset_parameters", getattr(module, "_reset_parameters", None))


def _run_initializers(networks: Networks, initialize: Initialize | None) -> None:
    modules = modules_of(networks)
    for own in filter(None, map(_own_initializer, modules)):
        own()
    if initialize:
        for module in modules:
            initialize(module)
