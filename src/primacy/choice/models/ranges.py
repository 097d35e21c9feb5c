"""Between a parameter's values and positions from 0 to 1, on which it is searched."""

from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

Scale = Literal["linear", "log", "logit"]

# The logit scale stops this far short of 0 and 1, so that both bounds can be reached.
_MARGIN = 0.01


class Range(NamedTuple):
    """Bounds on a scale. They are numbers, or arrays with an entry a participant."""

    low: Any
    high: Any
    scale: Scale

    def of(self, participants: Any) -> "Range":
        return Range(self.low[participants], self.high[participants], self.scale)

    def value_at(self, position: np.ndarray) -> np.ndarray:
        if self.scale == "log":
            value = self.low * (self.high / self.low) ** position
        elif self.scale == "logit":
            share = (expit(logit(_MARGIN) * (1 - 2 * position)) - _MARGIN) / (1 - 2 * _MARGIN)
            value = self.low + (self.high - self.low) * share
        else:
            value = self.low + (self.high - self.low) * position
        return np.where(position <= 0, self.low, np.where(position >= 1, self.high, value))

    def position_of(self, value: np.ndarray) -> np.ndarray:
        value = np.clip(value, self.low, self.high)
        if self.scale == "log":
            return np.log(value / self.low) / np.log(self.high / self.low)
        share = (value - self.low) / np.where(self.high > self.low, self.high - self.low, 1)
        if self.scale == "logit":
            share = (1 - logit(_MARGIN + share * (1 - 2 * _MARGIN)) / logit(_MARGIN)) / 2
        return np.clip(share, 0, 1)

    def slope_at(self, position: np.ndarray) -> np.ndarray:
        """The derivative of `value_at`."""
        if self.scale == "log":
            return self.value_at(position) * np.log(self.high / self.low)
        if self.scale == "logit":
            share = expit(logit(_MARGIN) * (1 - 2 * position))
            stretch = -2 * logit(_MARGIN) / (1 - 2 * _MARGIN)
            return (self.high - self.low) * stretch * share * (1 - share)
        return (self.high - self.low) * np.ones_like(position)
