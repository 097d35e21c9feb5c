"""The running statistics of Gymnasium's normalising wrappers, which are part of a policy."""

from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from primacy.deep.environments.gym_loading import Simulator, layers


class RewardTap(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Remembers the latest reward that passed through it."""

    latest: Any = 0.0

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.latest = result[1]
        return result


class WrapperStatistics:
    """`tap` sees the rewards before any are normalised, so that returns are the task's own."""

    def __init__(self, simulator: Simulator) -> None:
        kinds = NormalizeObservation, NormalizeReward
        self._wrappers = [each for each in layers(simulator) if isinstance(each, kinds)]
        self.tap: RewardTap | None = None
        if scaling := [each for each in self._wrappers if isinstance(each, NormalizeReward)]:
            self.tap = scaling[-1].env = RewardTap(scaling[-1].env)

    def read(self) -> dict[str, np.ndarray]:
        return {name: np.array(getattr(owner, field)) for name, owner, field in self._places()}

    def write(self, arrays: Mapping[str, np.ndarray], frozen: bool) -> None:
        for name, owner, field in self._places():
            if name in arrays:  # A count stays a Python number, which widens no array.
                setattr(
                    owner, field, arrays[name].item() if field == "count" else arrays[name].copy()
                )
        for wrapper in self._wrappers:
            wrapper.update_running_mean = not frozen

    def _places(self) -> Iterator[tuple[str, Any, str]]:
        for index, wrapper in enumerate(self._wrappers):
            if isinstance(wrapper, NormalizeReward):
                name, moments = f"rewards_{index}", wrapper.return_rms
                yield f"{name}_sum", wrapper, "discounted_reward"
            else:
                name, moments = f"observations_{index}", wrapper.obs_rms
            yield from ((f"{name}_{field}", moments, field) for field in ("mean", "var", "count"))
