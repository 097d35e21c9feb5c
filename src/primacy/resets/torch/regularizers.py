"""Gentle interventions that follow every optimiser step, through its hooks."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn, optim

from primacy.errors import InputError
from primacy.resets.reset import Parameters, Reset, require_rate
from primacy.resets.torch.networks import Networks, dotted, named_modules, tensors_of
from primacy.resets.torch.optimizers import Optimizers, held_by, listed, require_held

# A change of scale passes through these unchanged, on its way to a normalisation.
_HOMOGENEOUS = nn.ReLU, nn.LeakyReLU, nn.Dropout, nn.Identity
_WEIGHTED = nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d


class L2Init:
    """L2 towards the start (Kumar et al. 2023): after each step, θ ← θ + rate (θ₀ - θ).

    It is decoupled from the loss as in AdamW, so the paper's coefficients do not carry over.

    Args:
        parameters: Patterns or a predicate, as for `Reset`. By default it is every trained tensor
            of more than one entry, which leaves a temperature free.
        start: θ₀ by name; by default, the present weights. To resume, pass the earlier `.start`.

    >>> model = nn.Linear(3, 2)
    >>> list(L2Init(model, optim.Adam(model.parameters()), rate=1e-4).start)
    ['weight', 'bias']
    """

    def __init__(
        self,
        networks: Networks,
        optimizers: Optimizers,
        *,
        rate: float,
        parameters: Parameters | None = None,
        start: Mapping[str, Tensor] | None = None,
    ) -> None:
        require_rate(rate)
        trained = _trained(networks)
        tensors = _selected(trained, parameters or (lambda name: trained[name].numel() > 1))
        self.start = _starting(tensors, start, lambda x: x.clone())
        self._hooks = _Hooks(tensors, optimizers, lambda n, x: x.lerp_(self.start[n], rate))

    def remove(self) -> None:
        """Stop acting on the optimisers' steps."""
        self._hooks.remove()


class Projection:
    """Normalise and project (Lyle et al. 2024): after each step, W ← W ‖W₀‖ / ‖W‖.

    Where a normalisation follows a weight, growth only lowers its effective learning rate. This
    stops that, so a learning rate that should decay needs a schedule.

    Args:
        parameters: Patterns or a predicate, as for `Reset`. By default it is the weights that a
            normalisation follows within one `nn.Sequential`.
        start: ‖W₀‖ by name; by default, the present norms. To resume, pass the earlier `.start`.

    >>> model = nn.Sequential(nn.Linear(3, 8), nn.LayerNorm(8), nn.ReLU(), nn.Linear(8, 1))
    >>> list(Projection(model, optim.Adam(model.parameters())).start)
    ['0.weight']
    """

    def __init__(
        self,
        networks: Networks,
        optimizers: Optimizers,
        *,
        parameters: Parameters | None = None,
        start: Mapping[str, Tensor] | None = None,
    ) -> None:
        trained = _trained(networks)
        tensors = _selected(trained, parameters or _normalized(networks, trained).__contains__)
        self.start = _starting(tensors, start, torch.linalg.vector_norm)
        if zeros := [name for name, norm in self.start.items() if not norm > 0]:
            raise InputError(f"{zeros[0]} starts at zero, where projection would hold it for good.")
        self._hooks = _Hooks(tensors, optimizers, lambda n, x: x.mul_(self.start[n] / x.norm()))

    def remove(self) -> None:
        """Stop acting on the optimisers' steps."""
        self._hooks.remove()


class _Hooks:
    """Calls `change(name, tensor)` after each step of the optimiser that trains the tensor."""

    def __init__(
        self,
        tensors: Mapping[str, Tensor],
        optimizers: Optimizers,
        change: Callable[[str, Tensor], object],
    ) -> None:
        optimizers = listed(optimizers)
        require_held(tensors, optimizers)
        held = {id(optimizer): held_by(optimizer) for optimizer in optimizers}

        @torch.no_grad()
        def after_step(optimizer: optim.Optimizer, *_: object) -> None:
            for name, tensor in tensors.items():
                if id(tensor) in held[id(optimizer)]:
                    change(name, tensor)

        self._handles = [optimizer.register_step_post_hook(after_step) for optimizer in optimizers]

    def remove(self) -> None:
        for handle in self._handles:
            handle.remove()


def _trained(networks: Networks) -> dict[str, Tensor]:
    return {name: x for name, x in tensors_of(networks).items() if x.requires_grad}


def _selected(tensors: Mapping[str, Tensor], parameters: Parameters) -> dict[str, Tensor]:
    """A tied tensor is there once, under its first selected name."""
    names = Reset(parameters=parameters).select(tensors)
    first = {id(tensors[name]): name for name in reversed(names)}
    return {name: tensors[name] for name in names if first[id(tensors[name])] == name}


def _starting(
    tensors: Mapping[str, Tensor],
    given: Mapping[str, Tensor] | None,
    measure: Callable[[Tensor], Tensor],
) -> dict[str, Tensor]:
    present = {name: measure(x.detach()) for name, x in tensors.items()}
    if given is None:
        return present
    if unfit := [n for n, x in present.items() if n not in given or given[n].shape != x.shape]:
        raise InputError(f"`start` has nothing that fits {unfit[0]}. Select as you did before.")
    return {name: torch.as_tensor(given[name]).to(x) for name, x in present.items()}


def _normalized(networks: Networks, trained: Mapping[str, Tensor]) -> set[str]:
    found = set()
    for path, module in named_modules(networks).items():
        if isinstance(module, nn.Sequential):
            layers = [(n, m) for n, m in module.named_children() if not isinstance(m, _HOMOGENEOUS)]
            for (name, layer), (_, following) in pairwise(layers):
                if isinstance(layer, _WEIGHTED) and "norm" in type(following).__name__.lower():
                    found.add(dotted(path, name, "weight"))
    if not found & trained.keys():
        raise InputError(
            "Projection is for weights that a normalisation follows, and no nn.Sequential here "
            "shows one. Add LayerNorm to the networks, or name the weights with `parameters`."
        )
    return found
