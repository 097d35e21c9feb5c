"""ReDo (Sokar et al. 2023) for any PyTorch module: recycling the units that have fallen dormant."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from primacy.errors import InputError
from primacy.resets.measures import DORMANT_SCORE, unit_scores
from primacy.resets.reset import Reset, require_threshold
from primacy.resets.torch.drawing import Factory, Initialize, Recipe
from primacy.resets.torch.first_weights import as_first_drawn
from primacy.resets.torch.networks import Networks, borrowed, tensors_of
from primacy.resets.torch.optimizers import Optimizers, listed, training_has_begun
from primacy.resets.torch.seeds import Seeds
from primacy.resets.torch.tracing import Units, UnitTracer


class ReDo:
    """A dormant unit gets new incoming weights and zero outgoing ones, so outputs barely change.

    As published, the optimiser's moments for those weights are zeroed, and its step counts and the
    targets stay. Units that feed a sum, a concatenation or a later normalisation are left alone.

    Args:
        forward: `forward()` runs the networks on a batch of recent experience.
        every: The period, in whatever `step` is given.
        threshold: A unit is dormant if its mean |h| is at most this share of its layer's.
        factory: As for `Resetter`, and so are `initialize`, `initial_values` and `seed`.

    >>> from torch import nn
    >>> model = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> redo = ReDo(model, forward=lambda: model(torch.ones(4, 3)))
    >>> _ = nn.init.constant_(model[0].bias, -100)
    >>> redo.step(1_000)
    8
    """

    def __init__(
        self,
        networks: Networks,
        optimizers: Optimizers = (),
        *,
        forward: Callable[[], Any],
        every: int = 1_000,
        threshold: float = DORMANT_SCORE,
        factory: Factory | None = None,
        initialize: Initialize | None = None,
        initial_values: Mapping[str, float | Tensor] | None = None,
        seed: int | None = None,
    ) -> None:
        require_threshold(threshold)
        self._networks, self._optimizers, self._forward = networks, listed(optimizers), forward
        self._schedule, self._threshold = Reset(every=every), threshold
        self._seeds = Seeds(networks, seed)
        self._seen: int | None = None
        recipe = Recipe(networks, factory, initialize, initial_values or {})
        trained = training_has_begun(tensors_of(networks).values(), self._optimizers)
        self._draw = as_first_drawn(recipe, recipe.names, trained)
        self._names = recipe.names

    def step(self, now: int, *, since: int | None = None) -> int:
        """`apply` if a period has ended since the last call. It returns 0 if none has."""
        due = self._schedule.is_due(now, self._seen if since is None else since)
        self._seen = now
        return self.apply() if due else 0

    @torch.no_grad()
    def apply(self) -> int:
        """Recycle now, and count the units. Call it between updates."""
        tensors, seed = tensors_of(self._networks), self._seeds()
        names = {id(tensors[name]): name for name in self._names}
        dormant = {
            units: unit_scores(torch.stack(units.activity).mean(dim=0)) <= self._threshold
            for units in self._hidden_layers(names, seed)
        }
        fresh = self._draw(seed)
        for units, mask in dormant.items():
            for key, tensor in units.incoming.items():
                self._replace(tensor, mask, fresh[names[key]].to(tensor)[mask])
        for units, mask in dormant.items():  # Last, or the next layer's new rows would undo it.
            for weight in units.readers.values():
                # A flattened image holds each channel's positions side by side.
                columns = mask.repeat_interleave(weight.shape[1] // units.count)
                self._replace(weight, (slice(None), columns), 0.0)
        return sum(int(mask.sum()) for mask in dormant.values())

    def _hidden_layers(self, names: Mapping[int, str], seed: int) -> list[Units]:
        with borrowed(self._networks, seed), UnitTracer() as tracer:
            self._forward()
        found = [u for u in tracer.hidden() if (u.incoming | u.readers).keys() <= names.keys()]
        if not found:
            raise InputError(
                "ReDo found no hidden layer in `forward`. It needs a trained linear or "
                "convolutional layer, then an activation, and then another such layer."
            )
        return found

    def _replace(self, tensor: Tensor, where: Any, values: Tensor | float) -> None:
        tensor[where] = values
        for optimizer in self._optimizers:
            for moment in optimizer.state.get(tensor, {}).values():
                if isinstance(moment, Tensor) and moment.shape == tensor.shape:
                    moment[where] = 0
