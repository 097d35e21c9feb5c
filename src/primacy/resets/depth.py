"""How far each parameter lies from the output, for selections such as "the last two layers".

Neither names nor the order of declaration tell: dictionaries sort their keys, and a network may
end in two heads. So depth comes from a traced forward pass, or from a plain numbered sequence.
A normalisation belongs to the weights before it.
"""

import re
from collections.abc import Iterable, Mapping

from primacy.errors import InputError
from primacy.resets.reset import layer_of, layers_of

Shapes = Mapping[str, tuple[int, ...]]

# For one output: the most matrix products on any path to it from each parameter that reaches it.
Products = Mapping[str, int]

_NUMBERED = re.compile(r"((?:.*?\.)??)(\d+(?:\.\d+)*)")


def depths_by_flow(shapes: Shapes, outputs: Iterable[Products]) -> dict[str, int]:
    """Each parameter's depth under the output that is nearest to it."""
    depths: dict[str, int] = {}
    for products in outputs:
        # A weight's own product is among those counted, and a bias or a scale has none.
        places = {n: count + (not _is_weight(n, shapes, products)) for n, count in products.items()}
        order = sorted(set(places.values()))
        for name, place in places.items():
            depth = order.index(place) + 1
            depths[name] = min(depth, depths.get(name, depth))
    return depths


def depths_in_sequence(shapes: Shapes) -> dict[str, int]:
    """Depths in one list of layers. Any other network is refused.

    >>> depths_in_sequence({"net.10.weight": (1, 8), "net.2.weight": (8, 8), "net.3.scale": (8,)})
    {'net.10.weight': 1, 'net.2.weight': 2, 'net.3.scale': 2}
    """
    weighted = {layer_of(name) for name, shape in shapes.items() if len(shape) > 1}
    by_layer, depth = {}, 1
    for layer in reversed(_in_order(layers_of(shapes))):
        by_layer[layer] = depth
        depth += layer in weighted
    return {name: by_layer[layer_of(name)] for name in shapes}


def _in_order(layers: list[str]) -> list[str]:
    if len(layers) == 1:
        return layers
    parts = {layer: found for layer in layers if (found := _NUMBERED.fullmatch(layer))}
    if len(parts) < len(layers) or len({found[1] for found in parts.values()}) > 1:
        raise InputError(
            f"The names do not show which of these layers come last: {', '.join(layers)}. Pass "
            "`forward`, so that the order is traced, or select with Reset(parameters=...)."
        )
    return sorted(layers, key=lambda layer: [int(index) for index in parts[layer][2].split(".")])


def _is_weight(name: str, shapes: Shapes, products: Products) -> bool:
    """Stacked ensembles give biases a second axis, so an array is judged beside its layer."""
    layer = [other for other in products if layer_of(other) == layer_of(name)]
    scale_and_offset = len(layer) > 1 and len({(shapes[n], products[n]) for n in layer}) == 1
    # A bias meets one product fewer than its weight, and has one axis fewer.
    bias = any(
        products[other] == products[name] + 1 and len(shapes[other]) == len(shapes[name]) + 1
        for other in layer
    )
    multiplied = products[name] > 0  # A policy's `log_std` may have two axes, and meets no product.
    return len(shapes[name]) > 1 and multiplied and not bias and not scale_and_offset
