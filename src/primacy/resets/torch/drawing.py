"""Fresh values for a network's tensors, from its own initialisers and the user's."""

import math
from collections.abc import Callable, Collection, Mapping

import torch
from torch import Tensor, nn

from primacy.errors import InputError, unknown_name
from primacy.resets.reset import layer_of
from primacy.resets.torch.networks import Networks, borrowed, modules_of, tensors_of

Initialize = Callable[[nn.Module], object]


def draw(
    networks: Networks,
    seed: int,
    initialize: Initialize | None,
    initial_values: Mapping[str, float | Tensor],
) -> dict[str, Tensor]:
    """What the initialisers write, by name. It is drawn on the CPU, so a seed means one thing."""
    with borrowed(networks, seed, "cpu"), torch.no_grad():
        before = tensors_of(networks)
        for name in initial_values.keys() - before.keys():
            raise unknown_name("parameter", name, before)
        for tensor in before.values():
            if tensor.requires_grad:
                tensor.data.fill_(math.nan)  # Whatever is still NaN afterwards was never drawn.
        versions = {name: tensor._version for name, tensor in before.items()}
        _run_initializers(networks, initialize)
        after = tensors_of(networks)
        for name, value in initial_values.items():
            after[name].copy_(torch.as_tensor(value))
        return {
            name: new.detach().clone()
            for name, new in after.items()
            if name in before
            and (new.requires_grad or new is not before[name] or new._version > versions[name])
            and not new.isnan().any()
        }


def changeable(tensors: Mapping[str, Tensor], fresh: Mapping[str, Tensor]) -> list[str]:
    """Trained tensors, and the buffers that an initialiser writes, unless their layer is frozen."""
    parameters = {name: x for name, x in tensors.items() if isinstance(x, nn.Parameter)}
    frozen = {layer_of(name) for name, x in parameters.items() if not x.requires_grad}
    return [
        name
        for name, tensor in tensors.items()
        if tensor.requires_grad or (name in fresh and layer_of(name) not in frozen)
    ]


def require_drawn(names: Collection[str], fresh: Mapping[str, Tensor]) -> None:
    if missing := [name for name in names if name not in fresh]:
        raise InputError(
            f"No initialiser sets {', '.join(missing)}. Pass `initialize`, or a constant as in "
            f"initial_values={{{missing[0]!r}: 0.0}}."
        )


def _run_initializers(networks: Networks, initialize: Initialize | None) -> None:
    modules = modules_of(networks)
    for module in modules:
        if own := getattr(module, "reset_parameters", getattr(module, "_reset_parameters", None)):
            own()
    for module in modules if initialize else ():
        initialize(module)  # type: ignore[misc]
