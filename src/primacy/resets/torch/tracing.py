"""Hidden layers, found by watching a forward pass. Modules and functions are seen alike."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from torch import Tensor
from torch.overrides import TorchFunctionMode

ACTIVATIONS = {"relu", "relu6", "leaky_relu", "elu", "selu", "gelu", "silu", "mish", "tanh"}
_WEIGHTED = {"linear", "conv1d", "conv2d", "conv3d"}
LAYERS = _WEIGHTED | {"matmul", "__matmul__", "bmm", "baddbmm", "einsum"}
_NORMALIZATIONS = {"layer_norm", "rms_norm", "batch_norm", "group_norm", "instance_norm"}
_UNIT_BY_UNIT = ("dropout", "max_pool", "avg_pool", "adaptive_", "contiguous", "clone", "detach")
_RESHAPING = {"flatten", "view", "reshape"}


@dataclass(eq=False)
class Units:
    """The outputs of one linear or convolutional layer.

    Attributes:
        incoming: Its weight, its bias and any normalisation's tensors, with units on axis 0.
        readers: The weights that read the units, on axis 1.
        activity: Each unit's mean |h|, once for each time that the layer ran.
        escapes: They also go somewhere else, such as into a sum.
    """

    incoming: dict[int, Tensor]
    count: int
    readers: dict[int, Tensor] = field(default_factory=dict)
    activity: list[Tensor] = field(default_factory=list)
    escapes: bool = False


class _Signal(NamedTuple):
    tensor: Tensor  # Held, so that no other tensor gets its identity.
    units: Units
    axis: int
    activated: bool


class UnitTracer(TorchFunctionMode):
    """Follows each layer's units through their activation to the layers that read them."""

    def __init__(self) -> None:
        super().__init__()
        self._units: dict[int, Units] = {}
        self._signals: dict[int, _Signal] = {}

    def hidden(self) -> list[Units]:
        """The layers whose units are activated, and then read by other layers alone."""
        return [u for u in self._units.values() if u.activity and u.readers and not u.escapes]

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "").removesuffix("_")
        if not any(True for _ in _tensors(result)):  # A question, such as that for a shape.
            return result
        operands = list(_tensors([args, kwargs or {}]))
        signals = [self._signals[id(x)] for x in operands if id(x) in self._signals]
        if name in _WEIGHTED and _groups(*args, **(kwargs or {})) == 1:
            self._layer(name, operands, signals, result)
        elif len(signals) == 1 and (following := _follow(name, signals[0], operands, result)):
            self._signals[id(result)] = following
        else:
            for signal in signals:
                signal.units.escapes = True
        return result

    def _layer(
        self, name: str, operands: list[Tensor], signals: list[_Signal], out: Tensor
    ) -> None:
        inputs, weight, *bias = operands
        axis = -1 if name == "linear" else 1
        for signal in signals:
            aligned = signal.axis % inputs.ndim == axis % inputs.ndim
            signal.units.escapes |= not (signal.activated and signal.tensor is inputs and aligned)
            signal.units.readers[id(weight)] = weight
        own = Units({id(x): x for x in (weight, *bias)}, len(weight))
        self._signals[id(out)] = _Signal(out, self._units.setdefault(id(weight), own), axis, False)


def _follow(name: str, signal: _Signal, operands: list[Tensor], result: Any) -> _Signal | None:
    """The same units in `result`, if this function keeps them apart."""
    units = signal.units
    if not isinstance(result, Tensor):
        return None
    if name in ACTIVATIONS and not signal.activated:
        units.activity.append(result.movedim(signal.axis, 0).flatten(1).abs().float().mean(dim=1))
        return signal._replace(tensor=result, activated=True)
    own = [x for x in operands if x is not signal.tensor]
    if name in _NORMALIZATIONS and not signal.activated:
        units.incoming |= {id(x): x for x in own}
        return signal._replace(tensor=result) if all(len(x) == units.count for x in own) else None
    flattened = signal.axis == 1 and result.ndim == 2 and len(result) == len(signal.tensor)
    reshaped = name in _RESHAPING and (flattened or result.shape == signal.tensor.shape)
    return signal._replace(tensor=result) if reshaped or name.startswith(_UNIT_BY_UNIT) else None


def _groups(*args: Any, groups: int = 1, **_: Any) -> int:
    """In a grouped convolution, a weight's axis 1 does not span the units that it reads."""
    return args[6] if len(args) > 6 else groups


def _tensors(value: Any) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _tensors(part)
