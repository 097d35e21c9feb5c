"""What the interventions need of PyTorch's optimisers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import torch
from torch import Tensor, optim

from primacy.errors import InputError

Optimizers: TypeAlias = optim.Optimizer | Sequence[optim.Optimizer]


def listed(optimizers: Optimizers) -> list[optim.Optimizer]:
    return list(optimizers) if isinstance(optimizers, Sequence) else [optimizers]


def held_by(*optimizers: optim.Optimizer) -> set[int]:
    """The identities of the tensors that they train."""
    return {id(x) for o in optimizers for group in o.param_groups for x in group["params"]}


def require_held(tensors: Mapping[str, Tensor], optimizers: Sequence[optim.Optimizer]) -> None:
    held = held_by(*optimizers)
    if loose := [name for name, x in tensors.items() if x.requires_grad and id(x) not in held]:
        raise InputError(
            f"None of the optimisers trains {loose[0]}. Pass its optimiser too, or freeze it "
            "with requires_grad_(False)."
        )


def training_has_begun(tensors: Iterable[Tensor], optimizers: Sequence[optim.Optimizer]) -> bool:
    """Adagrad has a state from the start, with a step count of zero."""
    return any(
        (x.is_leaf and x.grad is not None)
        or any(o.state.get(x) and o.state[x].get("step", 1) > 0 for o in optimizers)
        for x in tensors
    )


@torch.no_grad()
def restart(optimizer: optim.Optimizer, tensors: Iterable[Tensor]) -> None:
    """Most optimisers build a missing state anew, with its own step count."""
    own = held_by(optimizer)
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
