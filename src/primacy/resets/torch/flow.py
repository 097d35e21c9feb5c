"""How far each tensor lies from the output, read from the autograd graph."""

import re
from collections.abc import Callable, Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Any

import torch
from torch import Tensor

from primacy.resets.depth import Products, Shapes, depths_by_flow, depths_in_sequence
from primacy.resets.reset import within
from primacy.resets.torch.networks import Networks, borrowed, parts_of, tensors_of

_PRODUCT = re.compile(
    r"(Addmm|Addmv|Baddbmm|Bmm|Dot|Mm|Mv)Backward|Convolution|Embedding|Linear|Rnn"
)
_BIAS_FIRST = ("Addmm", "Addmv", "Baddbmm")


def depths(networks: Networks, shapes: Shapes, forward: Callable[[], Any] | None) -> dict[str, int]:
    """Without `forward`, each named part is a network of its own and must be one sequence."""
    if forward is None:
        parts = [
            {n: s for n, s in shapes.items() if not p or within(n, p)} for p in parts_of(networks)
        ]
        return {n: depth for part in parts if part for n, depth in depths_in_sequence(part).items()}
    tensors = {name: x for name, x in tensors_of(networks).items() if name in shapes}
    with borrowed(networks, seed=0), torch.enable_grad():
        found = depths_by_flow(shapes, [_products(y, tensors) for y in _outputs(forward())])
    # Running statistics have no gradient. They go with what is declared just before them.
    for before, name in zip(tensors, list(tensors)[1:], strict=False):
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
    leaves = {id(node.variable): n for node, n in counts.items() if hasattr(node, "variable")}
    return {name: leaves[id(x)] for name, x in tensors.items() if id(x) in leaves}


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
