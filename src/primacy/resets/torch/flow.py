"""How far each tensor lies from the output, read from the autograd graph."""

import re
from collections.abc import Callable, Iterator, Mapping
from graphlib import TopologicalSorter
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils import parametrize

from primacy.resets.depth import Products, Shapes, depths_by_flow, depths_in_sequence
from primacy.resets.reset import within
from primacy.resets.torch.networks import Networks, borrowed, parts_of, tensors_of
from primacy.resets.torch.parametrizations import computed_weights

_PRODUCT = re.compile(
    r"(Addmm|Addmv|Baddbmm|Bmm|Dot|Mm|Mv)Backward|Convolution|Embedding|Linear|Rnn"
)
_BIAS_FIRST = ("Addmm", "Addmv", "Baddbmm")


def depths(networks: Networks, shapes: Shapes, forward: Callable[[], Any] | None) -> dict[str, int]:
    """Without `forward`, each named part is a network of its own and must be one sequence.

    The tensors that a weight is computed from, as under spectral norm, lie where that weight does.
    """
    weights = computed_weights(networks)
    used_as = {name: name for name in shapes}
    used_as |= {name: w.name for w in weights for name in w.stored if name in shapes}
    with borrowed(networks, seed=0), torch.enable_grad(), parametrize.cached():
        outputs = list(_outputs(forward())) if forward else None
        known = tensors_of(networks) | {w.name: getattr(w.module, w.attribute) for w in weights}
        tensors = {name: known[name] for name in used_as.values()}
        found = _in_sequences(networks, tensors) if outputs is None else _traced(outputs, tensors)
    return {name: found[used] for name, used in used_as.items() if used in found}


def _in_sequences(networks: Networks, tensors: Mapping[str, Tensor]) -> dict[str, int]:
    parts = [
        {name: tuple(x.shape) for name, x in tensors.items() if not part or within(name, part)}
        for part in parts_of(networks)
    ]
    return {n: depth for part in parts if part for n, depth in depths_in_sequence(part).items()}


def _traced(outputs: list[Tensor], tensors: Mapping[str, Tensor]) -> dict[str, int]:
    shapes = {name: tuple(x.shape) for name, x in tensors.items()}
    found = depths_by_flow(shapes, [_products(output, tensors) for output in outputs])
    # Running statistics have no gradient. They go with what is declared just before them.
    for before, name in pairwise(tensors):
        if before in found and not tensors[name].requires_grad:
            found[name] = found[before]
    return found


def _outputs(result: Any) -> Iterator[Tensor]:
    if isinstance(result, torch.distributions.Distribution):
        result = vars(result)
    if isinstance(result, Mapping | list | tuple):
        for part in result.values() if isinstance(result, Mapping) else result:
            yield from _outputs(part)
    elif isinstance(result, Tensor) and result.requires_grad:
        yield result


def _products(output: Tensor, tensors: Mapping[str, Tensor]) -> Products:
    root = output.view_as(output).grad_fn
    graph = _graph(root)
    counts = dict.fromkeys(graph, 0)
    for node in reversed(list(TopologicalSorter(graph).static_order())):
        for place, (child, _) in enumerate(node.next_functions):
            if child is not None:
                counts[child] = max(counts[child], counts[node] + _multiplies(node, place, child))
    leaves = {id(node.variable): node for node in counts if hasattr(node, "variable")}
    nodes = {name: x.grad_fn or leaves.get(id(x)) for name, x in tensors.items()}
    return {name: counts[node] for name, node in nodes.items() if node in counts}


def _graph(root: Any) -> dict[Any, list[Any]]:
    graph, waiting = {}, [root]
    while waiting:
        if (node := waiting.pop()) not in graph:
            graph[node] = [child for child, _ in node.next_functions if child is not None]
            waiting += graph[node]
    return graph


def _multiplies(node: Any, place: int, child: Any) -> bool:
    """PyTorch fuses a bias into its product, but the bias is only added."""
    vector = hasattr(child, "variable") and child.variable.ndim < 2
    bias = vector or (place == 0 and node.name().startswith(_BIAS_FIRST))
    return bool(_PRODUCT.search(node.name())) and not bias
