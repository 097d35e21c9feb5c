"""A `Reset` for any PyTorch module, applied in place."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from primacy.errors import InputError
from primacy.resets.preview import preview_table
from primacy.resets.reset import Reset, require_reset
from primacy.resets.torch.drawing import Factory, Initialize, Recipe
from primacy.resets.torch.first_weights import as_first_drawn
from primacy.resets.torch.flow import depths
from primacy.resets.torch.networks import Networks, tensors_of
from primacy.resets.torch.optimizers import (
    Optimizers,
    listed,
    require_held,
    restart,
    training_has_begun,
)
from primacy.resets.torch.parametrizations import computed_weights, update_singular_vectors
from primacy.resets.torch.seeds import Seeds

if TYPE_CHECKING:
    import pandas as pd


class Resetter:
    """Changes tensors in place, so optimisers, ties and compiled code go on seeing them.

    Frozen parameters never change, and a layer's running statistics are reset with it.
    Make it before training or loading a checkpoint, so that the weights show how they were drawn,
    or else pass `factory`. What cannot work is refused here, and not hours later.

    Without `factory`, weights that agree with `reset_parameters` are drawn by it, constants are
    restored, orthogonal matrices are drawn anew, and other random ones are shuffled. Signs of
    training are refused, but a tiny network's checkpoint may pass for first weights. Of 108 such
    checkpoints, 6 were redrawn wrongly, each with a warning (`benchmarks/first_weights.py`).

    Tied weights get one draw. Weight norm and spectral norm follow the new weights; other
    parametrisations need `factory`. The buffers of a whole network, or of a module without
    parameters such as a normaliser of observations, stay. Learning rates and schedulers go on. With
    several processes, give all the same `seed`, and make it once their weights are in step.

    Args:
        networks: A module, or several modules and lone tensors by name.
        optimizers: Every optimiser that trains them.
        targets: A slow copy of the module, or of some of `networks` under the same names.
        forward: `forward()` runs the networks on any input and returns their outputs. It shows
            which layers are last, and is needed for `last_layers` unless they lie in one sequence.
        factory: `factory()` builds new networks under the same names. Resets take their weights.
        initialize: Your initialiser, as for `module.apply`. It runs after PyTorch's own.
        initial_values: Constants to start from, such as {"log_alpha": 0.0}.
        seed: With the weights being replaced, it decides the new ones. By default it is the one
            given to `torch.manual_seed`. Global random numbers are left as they were.

    >>> from torch import nn, optim
    >>> model = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> resetter = Resetter(Reset(every=100, last_layers=1), model, optim.Adam(model.parameters()))
    >>> [step for step in range(250) if resetter.step(step)]
    [100, 200]
    """

    def __init__(
        self,
        reset: Reset,
        networks: Networks,
        optimizers: Optimizers = (),
        targets: Networks | None = None,
        *,
        forward: Callable[[], Any] | None = None,
        factory: Factory | None = None,
        initialize: Initialize | None = None,
        initial_values: Mapping[str, float | Tensor] | None = None,
        seed: int | None = None,
    ) -> None:
        require_reset(reset)
        self.reset, self._networks = reset, networks
        self._targets = {} if targets is None else targets
        self._optimizers, self._seeds = listed(optimizers), Seeds(networks, seed)
        self._seen: int | None = None
        self._applied = 0
        recipe = Recipe(networks, factory, initialize, initial_values or {})
        tensors = tensors_of(networks)
        self._shapes = {name: tuple(tensors[name].shape) for name in recipe.names}
        chosen = reset.select_by_depth(
            self._shapes, lambda: depths(networks, self._shapes, forward)
        )
        self._strengths = _with_companions(chosen, networks)
        self._check_targets(tensors)
        if self._optimizers:
            require_held({name: tensors[name] for name in self._strengths}, self._optimizers)
        trained = training_has_begun(tensors.values(), self._optimizers)
        self._draw = as_first_drawn(recipe, self._strengths, trained)

    def preview(self) -> pd.DataFrame:
        """One row for each tensor that would change."""
        tensors = tensors_of(self._networks)
        restarts = self._optimizers and not self.reset.keep_optimizer
        restarted = [name for name in self._strengths if restarts and tensors[name].requires_grad]
        return preview_table(self._strengths, self._shapes, tensors_of(self._targets), restarted)

    def step(self, now: int, *, since: int | None = None) -> bool:
        """Reset if one has fallen due since the last call, and say whether one had.

        The first call looks back by one, or to `since`, so a resumed run repeats no reset.
        """
        due = bool(self.reset.is_due(now, self._seen if since is None else since))
        self._seen = now
        if due:
            self._redraw(0, int(now))
        return due

    def apply(self) -> None:
        """Reset now, whatever the schedule says. Call it between updates."""
        self._applied += 1
        self._redraw(1, self._applied)

    def _redraw(self, *occasion: int) -> None:
        fresh = self._draw(self._seeds(*occasion))
        tensors, targets = tensors_of(self._networks), tensors_of(self._targets)
        first_name = {id(tensors[name]): name for name in reversed(self._strengths)}
        sources = {
            id(group[name]): (group[name], first_name[id(tensors[name])])
            for group in (targets, tensors)
            for name in self._strengths.keys() & group.keys()
        }
        for tensor, name in sources.values():
            _blend(tensor, fresh[name], self._strengths[name])
        moved = {name for name, strength in self._strengths.items() if strength}
        for networks in (self._networks, self._targets):
            update_singular_vectors(networks, moved)
        for optimizer in () if self.reset.keep_optimizer else self._optimizers:
            restart(optimizer, [tensors[name] for name in first_name.values()])

    def _check_targets(self, tensors: Mapping[str, Tensor]) -> None:
        for name, target in tensors_of(self._targets).items():
            if name not in tensors or tensors[name].shape != target.shape:
                raise InputError(
                    f"The targets have {name} of shape {tuple(target.shape)}, and the networks "
                    "have no such tensor. Give each target the same name as its network."
                )


def _with_companions(strengths: Mapping[str, float], networks: Networks) -> dict[str, float]:
    """Add the other names of tied tensors, and spectral norm's estimates for a selected weight."""
    tensors, strengths = tensors_of(networks), dict(strengths)
    for weight in computed_weights(networks):
        if weight.direction in strengths:
            strengths |= dict.fromkeys(weight.singular_vectors, strengths[weight.direction])
    by_tensor = {id(tensors[name]): strength for name, strength in reversed(strengths.items())}
    return {name: by_tensor[id(x)] for name, x in tensors.items() if id(x) in by_tensor}


@torch.no_grad()
def _blend(tensor: Tensor, fresh: Tensor, strength: float) -> None:
    tensor.grad = None
    if strength == 1:  # Exact, even where the old weights are not finite.
        tensor.copy_(fresh)
    elif strength and tensor.is_floating_point():
        tensor.lerp_(fresh.to(tensor), strength)
