"""Where JAX's primitives put each entry, for arrays of numbers that stand in for their operands."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

MIXED = -1  # The number of an entry that differently numbered ones went into.

_ELEMENTWISE = (
    *("abs", "add", "add_any", "clamp", "convert_element_type", "copy", "cos", "div", "eq", "erf"),
    *("erfc", "exp", "expm1", "ge", "gt", "integer_pow", "le", "log", "log1p", "logistic", "lt"),
    *("max", "min", "mul", "name", "ne", "neg", "pow", "rsqrt", "select_n", "sign", "sin", "sqrt"),
    *("square", "stop_gradient", "sub", "tanh"),
)
_REARRANGING = "broadcast_in_dim", "convert_element_type", "reshape", "squeeze", "transpose"
Axes = tuple[int, ...]


@dataclass(frozen=True)
class Product:
    """A weight times an input.

    Attributes:
        side: Which operand is the weight.
        summed: The input's axes that the product sums over.
        to_weight: For those and for the axes of an ensemble, the weight's matching axis.
        to_output: For each of the weight's axes that tell units apart, the output's.
    """

    side: int
    shapes: tuple[Axes, Axes, Axes]  # Of the weight, the input and the output.
    summed: Axes
    to_weight: dict[int, int]
    to_output: dict[int, int]

    @property
    def samples(self) -> Axes:
        """The input's other axes: samples, and an image's positions."""
        return tuple(axis for axis in range(len(self.shapes[1])) if axis not in self.to_weight)

    def units(self) -> tuple[np.ndarray, np.ndarray]:
        """The unit of each entry of the weight, and of the output."""
        weight, _, output = self.shapes
        sizes = [size if axis in self.to_output else 1 for axis, size in enumerate(weight)]
        numbers = np.arange(math.prod(sizes)).reshape(sizes)
        return np.broadcast_to(numbers, weight), _moved(numbers, self.to_output, output)

    def on_weight(self, numbers: np.ndarray) -> np.ndarray:
        """For each entry of the weight, the number of the input that it multiplies."""
        return _moved(numbers, self.to_weight, self.shapes[0])


def product_of(equation: Any, side: int) -> Product | None:
    """None unless it is a matrix product, or a convolution whose weight spans all channels."""
    name, settings = equation.primitive.name, equation.params
    if name not in ("dot_general", "conv_general_dilated"):
        return None
    weight, data = (equation.invars[each].aval.shape for each in (side, 1 - side))
    shapes = weight, data, equation.outvars[0].aval.shape
    if name == "conv_general_dilated":
        (_, channels, *_), (units, reads, *_), (_, outputs, *_) = settings["dimension_numbers"]
        whole = side == settings["feature_group_count"] == settings["batch_group_count"] == 1
        product = Product(side, shapes, (channels,), {channels: reads}, {units: outputs})
        return product if whole else None
    summed, batch = settings["dimension_numbers"]
    own, other = ((*batch[each], *summed[each]) for each in (side, 1 - side))
    free = [axis for axis in range(len(weight)) if axis not in own]
    first = len(shapes[2]) - len(free) if side else len(batch[side])
    to_output = {axis: n for n, axis in [*enumerate(batch[side]), *enumerate(free, first)]}
    return Product(side, shapes, summed[1 - side], dict(zip(other, own, strict=True)), to_output)


def is_rearranging(equation: Any) -> bool:
    return equation.primitive.name in _REARRANGING


def carried(equation: Any, numbers: np.ndarray) -> np.ndarray | None:
    """An operand's numbers as they lie in the result, or None if the operation is unknown."""
    name, settings, shape = equation.primitive.name, equation.params, equation.outvars[0].aval.shape
    if name in _ELEMENTWISE:
        return np.broadcast_to(numbers, shape)
    if name == "broadcast_in_dim":
        return _moved(numbers, dict(enumerate(settings["broadcast_dimensions"])), shape)
    if name == "transpose":
        return numbers.transpose(settings["permutation"])
    if name == "squeeze" or (name == "reshape" and settings["dimensions"] is None):
        return numbers.reshape(shape)
    if name in ("reduce_sum", "reduce_max"):
        return np.broadcast_to(_pooled(numbers, settings["axes"]).squeeze(settings["axes"]), shape)
    if name in ("reduce_window_sum", "reduce_window_max"):
        windows = zip(settings["window_dimensions"], numbers.shape, shape, strict=True)
        axes = tuple(
            axis for axis, (size, old, new) in enumerate(windows) if size > 1 or old != new
        )
        return np.broadcast_to(_pooled(numbers, axes), shape)
    return None


def compact(numbers: np.ndarray) -> np.ndarray:
    """The least that broadcasts to the same."""
    for axis in range(numbers.ndim):
        first = numbers[(slice(None),) * axis + (slice(1),)]
        if not numbers.strides[axis] or (numbers == first).all():
            numbers = first
    return numbers


def _pooled(numbers: np.ndarray, axes: Axes) -> np.ndarray:
    own = compact(numbers)
    return own if all(own.shape[axis] == 1 for axis in axes) else np.full([1] * own.ndim, MIXED)


def _moved(numbers: np.ndarray, places: dict[int, int], shape: Axes) -> np.ndarray:
    """The axes of `places` at their new places in `shape`. Of any other, the first entry counts."""
    kept = numbers[tuple(slice(None) if axis in places else 0 for axis in range(numbers.ndim))]
    padded = np.reshape(kept, np.shape(kept) + (1,) * (len(shape) - len(places)))
    targets = [places[axis] for axis in sorted(places)]
    return np.broadcast_to(np.moveaxis(padded, range(len(places)), targets), shape)
