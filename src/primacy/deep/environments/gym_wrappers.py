"""What a Gymnasium task's wrappers keep from one episode to the next. It is part of a policy."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from primacy.deep.environments.attributes import Arrays, Attributes
from primacy.deep.environments.gym_loading import Simulator, layers

_NORMALIZERS = NormalizeObservation, NormalizeReward
# They run a function of the user's.
_TRANSFORMS = wrappers.TransformObservation, wrappers.TransformReward, wrappers.TransformAction
# Saved under names of their own, also in a subclass.
_KNOWN = "obs_rms", "return_rms", "discounted_reward", "_update_running_mean"


class Tap:
    """Takes the place of a layer's `step`, and remembers the latest result."""

    __slots__ = ("_step", "latest")

    def __init__(self, layer: Simulator) -> None:
        self._step, layer.step = layer.step, self  # type: ignore[method-assign]

    def __call__(self, action: Any) -> Any:
        self.latest = self._step(action)
        return self.latest


class WrapperState:
    """The statistics of Gymnasium's two normalisers, and any numbers in a user's own wrappers.

    Attributes:
        layers: The wrappers from the outside in. `own` and `taps` go by a place among them.
        taps: What goes into each wrapper that may normalise rewards.
        findings: What `examine` has found out. It is saved with the statistics.
    """

    def __init__(self, simulator: Simulator) -> None:
        self.simulator, self.layers = simulator, list(layers(simulator))[:-1]
        places = dict(enumerate(self.layers))
        own = {place: layer for place, layer in places.items() if _is_own(layer)}
        scaling = [place for place, layer in places.items() if isinstance(layer, NormalizeReward)]
        self.taps = {place: Tap(places[place].env) for place in sorted({*own, *scaling})}  # type: ignore[attr-defined]
        self.own = {
            place: Attributes(layer, _KNOWN if isinstance(layer, _NORMALIZERS) else ())
            for place, layer in own.items()
        }
        self.findings: Arrays = {}
        self._scaling = max(scaling, default=-1)
        self._held: Mapping[str, np.ndarray] | None = None

    def score(self, reward: Any) -> Any:
        """The latest reward from before any normalisation, so that returns are the task's own."""
        place = max(self._scaling, int(self.findings.get("found/rescaling", -1)))
        return reward if place < 0 else self.taps[place].latest[1]

    def read(self) -> Arrays:
        known = {name: np.array(getattr(owner, field)) for name, owner, field in self._places()}
        own = {f"own_{i}{n}": x for i, each in self.own.items() for n, x in each.read().items()}
        return known | own | self.findings

    def write(self, arrays: Mapping[str, np.ndarray], frozen: bool) -> None:
        """A user's wrapper cannot be frozen, so it starts each episode from `arrays` again."""
        if not all(each.has_room(under(arrays, f"own_{i}")) for i, each in self.own.items()):
            self.simulator.reset(seed=0)  # It makes some parts once it has seen an observation.
            self.simulator.step(self.simulator.action_space.sample())
        self._write_own(arrays)
        for name, owner, field in self._places():
            if name in arrays:  # A count stays a Python number, which widens no array.
                value = arrays[name]
                setattr(owner, field, value.item() if field == "count" else value.copy())
        for _, normalizer in self._normalizers():
            normalizer.update_running_mean = not frozen
        self.findings = {name: x for name, x in arrays.items() if name.startswith("found/")}
        self._held = arrays if frozen else None

    def before_episode(self) -> None:
        if self._held is not None:
            self._write_own(self._held)

    def _write_own(self, arrays: Mapping[str, np.ndarray]) -> None:
        for place, each in self.own.items():
            each.write(under(arrays, f"own_{place}"))

    def _normalizers(self) -> Iterator[tuple[int, Any]]:
        return enumerate(each for each in self.layers if isinstance(each, _NORMALIZERS))

    def _places(self) -> Iterator[tuple[str, Any, str]]:
        for index, wrapper in self._normalizers():
            if isinstance(wrapper, NormalizeReward):
                name, moments = f"rewards_{index}", wrapper.return_rms
                yield f"{name}_sum", wrapper, "discounted_reward"
            else:
                name, moments = f"observations_{index}", wrapper.obs_rms
            yield from ((f"{name}_{field}", moments, field) for field in ("mean", "var", "count"))


def under(arrays: Mapping[str, np.ndarray], prefix: str) -> Arrays:
    return {n.removeprefix(prefix): x for n, x in arrays.items() if n.startswith(f"{prefix}/")}


def is_gymnasiums(layer: gymnasium.Env[Any, Any]) -> bool:
    return type(layer).__module__.startswith("gymnasium.")


def _is_own(layer: Simulator) -> bool:
    return type(layer) in _TRANSFORMS or not is_gymnasiums(layer)
