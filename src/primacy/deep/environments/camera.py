"""A task from pixels: the control suite's camera, or the images of a Gymnasium task."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from primacy.deep.environments.environment import Environment, Normalizer, Outcome
from primacy.errors import InputError

STACK = 3
_LUMINANCE = np.array([299, 587, 114], np.uint32)  # Thousandths of red, green and blue.


class CameraEnvironment(Environment):
    """Observations are the last three grey frames. At the start, the first one fills all three."""

    def __init__(self, task: Environment, side: int, shadows: bool) -> None:
        try:
            self._picture = task.camera(side, shadows)
        except InputError:
            task.close()
            raise
        self._task, self._side = task, side
        self._stack: np.ndarray | None = None
        self.spaces = replace(task.spaces, observation_shape=(side, side, STACK))
        self.seconds_per_decision = task.seconds_per_decision
        self.drawing_bytes = task.drawing_bytes

    def start(self, seed: int) -> np.ndarray:
        return self._push(self._picture(self._task.start(seed)), first=True)

    def step(self, action: np.ndarray) -> Outcome:
        outcome = self._task.step(action)
        return outcome._replace(observation=self._push(self._picture(outcome.observation)))

    def observe(self, observation: Any, first: bool = False) -> np.ndarray:
        return self._push(self._task.as_picture(observation), first)

    def control(self, action: Any) -> Any:
        return self._task.control(action)

    def render(self) -> np.ndarray:
        return self._task.render()

    def examine(self) -> None:
        self._task.examine()

    def take_out_normalizer(self, arrays: Mapping[str, np.ndarray]) -> Normalizer:
        return self._task.take_out_normalizer(arrays)

    def statistics(self) -> dict[str, np.ndarray]:
        return self._task.statistics()

    def load_statistics(self, arrays: Mapping[str, np.ndarray], frozen: bool) -> None:
        self._task.load_statistics(arrays, frozen)

    def as_gymnasium(self) -> Any:
        return self._task.as_gymnasium()

    def close(self) -> None:
        self._task.close()

    def _push(self, picture: np.ndarray, first: bool = False) -> np.ndarray:
        frame = grey_square(picture, self._side)[..., None]
        if first or self._stack is None:
            self._stack = frame.repeat(STACK, axis=-1)
        else:
            self._stack = np.concatenate([self._stack[..., 1:], frame], axis=-1)
        return self._stack


def grey_square(picture: np.ndarray, side: int) -> np.ndarray:
    """From bytes with no channels, or 1 or 3, first or last. Resizing averages over areas."""
    if picture.ndim == 3 and picture.shape[-1] not in (1, 3):
        picture = np.moveaxis(picture, 0, -1)
    if picture.ndim == 3 and picture.shape[-1] in (1, 3):
        picture = grey(picture) if picture.shape[-1] == 3 else picture[..., 0]
    if picture.ndim != 2 or picture.dtype != np.uint8:
        raise InputError(
            "An image is one grey or RGB frame of bytes. The agent stacks frames itself."
        )
    if picture.shape == (side, side):
        return picture
    return np.asarray(Image.fromarray(picture).resize((side, side), Image.Resampling.BOX))


def grey(picture: np.ndarray) -> np.ndarray:
    """0.299 R + 0.587 G + 0.114 B, truncated to a byte."""
    return (picture @ _LUMINANCE // 1000).astype(np.uint8)
