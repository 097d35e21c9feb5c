"""A `Reset` for any PyTorch module, applied in place."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, optim

from primacy.errors import InputError
from primacy.resets.preview import preview_table
from primacy.resets.reset import Reset, require_reset
from primacy.resets.torch.drawing import Initialize, changeable, draw, require_drawn
from primacy.resets.torch.flow import depths
from primacy.resets.torch.networks import Networks, tensors_of

if TYPE_CHECKING:
    import pandas as pd


class Resetter:
    """Changes tensors in place, so optimisers, ties and compiled code go on seeing them.

    Frozen parameters never change, and a layer's running statistics are reset with it.
    A faulty selection is refused here, and not hours later.

    Args:
        networks: A module, or several modules and lone tensors by name.
        optimizers: Every optimiser that trains them.
        targets: A slow copy of the module, or of some of `networks` under the same names.
        forward: `forward()` runs the networks on any input and returns their outputs. It shows
            which layers are last, and is needed for `last_layers` unless they lie in one sequence.
        initialize: Your initialiser, as for `module.apply`. It runs after PyTorch's own.
        initial_values: Constants for what no initialiser sets, such as {"log_alpha": 0.0}.
        seed: Decides the new weights; by default, the one given to `torch.manual_seed`.
            PyTorch's own random numbers are left as they were.

    >>> from torch import nn
    >>> model = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> resetter = Resetter(Reset(every=100, last_layers=1), model, optim.Adam(model.parameters()))
    >>> [step for step in range(250) if resetter.step(step)]
    [100, 200]
    """

    def __init__(
        self,
        reset: Reset,
        networks: Networks,
        optimizers: optim.Optimizer | Sequence[optim.Optimizer] = (),
        targets: Networks | None = None,
        *,
        forward: Callable[[], Any] | None = None,
        initialize: Initialize | None = None,
        initial_values: Mapping[str, float | Tensor] | None = None,
        seed: int | None = None,
    ) -> None:
        require_reset(reset)
        self.reset, self._networks = reset, networks
        self._targets = {} if targets is None else targets
        self._optimizers = list(optimizers) if isinstance(optimizers, Sequence) else [optimizers]
        self._initializers = initialize, initial_values or {}
        self._seed = torch.initial_seed() if seed is None else seed
        self._seen: int | None = None
        self._applied = 0
        tensors, fresh = tensors_of(networks), draw(networks, 0, *self._initializers)
        self._shapes = {name: tuple(tensors[name].shape) for name in changeable(tensors, fresh)}
        chosen = reset.select_by_depth(
            self._shapes, lambda: depths(networks, self._shapes, forward)
        )
        self._strengths = _with_ties(chosen, tensors)
        require_drawn(self._strengths, fresh)
        self._check_targets(tensors)
        self._check_optimizers(tensors)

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
        seed = int(np.random.SeedSequence(self._seed, spawn_key=occasion).generate_state(1)[0])
        fresh = draw(self._networks, seed, *self._initializers)
        tensors, targets = tensors_of(self._networks), tensors_of(self._targets)
        first_name = {id(tensors[name]): name for name in reversed(self._strengths)}
        sources = {
            id(group[name]): (group[name], first_name[id(tensors[name])])
            for group in (targets, tensors)
            for name in self._strengths.keys() & group.keys()
        }
        for tensor, name in sources.values():
            _blend(tensor, fresh[name], self._strengths[name])
        for optimizer in () if self.reset.keep_optimizer else self._optimizers:
            _restart(optimizer, [tensors[name] for name in first_name.values()])

    def _check_targets(self, tensors: Mapping[str, Tensor]) -> None:
        for name, target in tensors_of(self._targets).items():
            if name not in tensors or tensors[name].shape != target.shape:
                raise InputError(
                    f"The targets have {name} of shape {tuple(target.shape)}, and the networks "
                    "have no such tensor. Give each target the same name as its network."
                )

    def _check_optimizers(self, tensors: Mapping[str, Tensor]) -> None:
        seen = {id(x) for o in self._optimizers for g in o.param_groups for x in g["params"]}
        for name in self._strengths if self._optimizers else ():
            if tensors[name].requires_grad and id(tensors[name]) not in seen:
                raise InputError(
                    f"None of the optimisers trains {name}, so it would stay random after a "
                    "reset. Pass its optimiser too, or freeze it with requires_grad_(False)."
                )


def _with_ties(strengths: Mapping[str, float], tensors: Mapping[str, Tensor]) -> dict[str, float]:
    by_tensor = {
        id(tensors[name]): strength for name, strength in reversed(list(strengths.items()))
    }
    return {name: by_tensor[id(x)] for name, x in tensors.items() if id(x) in by_tensor}


@torch.no_grad()
def _blend(tensor: Tensor, fresh: Tensor, strength: float) -> None:
    tensor.grad = None
    if strength == 1:  # Exact, even where the old weights are not finite.
        tensor.copy_(fresh)
    elif strength and tensor.is_floating_point():
        tensor.lerp_(fresh.to(tensor), strength)


@torch.no_grad()
def _restart(optimizer: optim.Optimizer, tensors: list[Tensor]) -> None:
    """Most optimisers build a missing state anew, with its own step count."""
    own = {id(x) for group in optimizer.param_groups for x in group["params"]}
    for tensor in (x for x in tensors if id(x) in own):
        if isinstance(optimizer, optim.LBFGS):  # It keeps one history for all parameters.
            optimizer.state.clear()
        elif isinstance(optimizer, optim.Adam | optim.AdamW | optim.Adagrad):
            # In place: captured GPU graphs hold these tensors, and Adagrad makes them only once.
            start = optimizer.defaults.get("initial_accumulator_value", 0)
            for name, value in optimizer.state.get(tensor, {}).items():
                value.fill_(start if name == "sum" else 0)
        else:
            optimizer.state.pop(tensor, None)
