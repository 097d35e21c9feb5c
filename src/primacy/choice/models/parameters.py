"""A model's parameters: their bounds, and the scale on which they are searched."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from primacy.errors import InputError, unknown_name

Scale = Literal["linear", "log", "logit"]
Unit = Literal["1", "reward", "1/reward"]

# The logit scale stops this far short of 0 and 1, so that both bounds can be reached.
_MARGIN = 0.01


@dataclass(frozen=True)
class Parameter:
    """A named number between `low` and `high`. Equal bounds fix it.

    Attributes:
        scale: How the range is searched. "log" suits a range of many magnitudes, and "logit"
            a rate or probability, which needs finer steps near its ends.
        unit: What the bounds are multiples of. With "reward" and "1/reward" they follow the
            data's reward scale.
        domain: The values for which the equations make sense, whatever the bounds.
        per_option: Whether it is a probability given to every offered option, and so at most
            1/K where a trial offers as many as K.

    >>> Parameter("initial_value", -1, 1, unit="reward").on(reward_scale=30, most_offered=2).bounds
    (-30, 30)
    """

    name: str
    low: float
    high: float
    _: KW_ONLY
    scale: Scale = "linear"
    unit: Unit = "1"
    domain: tuple[float, float] = (-math.inf, math.inf)
    per_option: bool = False
    from_payoffs: Callable[[np.ndarray], float] | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for kind, value, known in ("scale", self.scale, Scale), ("unit", self.unit, Unit):
            if value not in get_args(known):
                raise unknown_name(kind, value, get_args(known))
        if not (math.isfinite(self.low) and math.isfinite(self.high) and self.low <= self.high):
            raise InputError(
                f"{self.name} needs finite bounds, the lower first; got {self.low} and {self.high}."
            )
        self.check(self.bounds)
        if self.scale == "log" and self.low <= 0 and not self.is_fixed:
            raise InputError(f"{self.name} is on a log scale, so give it a lower bound above 0.")

    @property
    def bounds(self) -> tuple[float, float]:
        """`low` and `high`."""
        return self.low, self.high

    @property
    def is_fixed(self) -> bool:
        """Whether the bounds are equal."""
        return self.low == self.high

    def within(self, low: float, high: float) -> "Parameter":
        """The same parameter with absolute bounds. A range that reaches 0 cannot stay on logs."""
        scale = "logit" if self.scale == "log" and low <= 0 else self.scale
        return replace(self, low=float(low), high=float(high), scale=scale, unit="1")

    def on(self, reward_scale: float, most_offered: int) -> "Parameter":
        """The same parameter with the absolute bounds that it has on a data set."""
        factor = {"1": 1, "reward": reward_scale, "1/reward": 1 / reward_scale}[self.unit]
        low, high, domain = self.low * factor, self.high * factor, self.domain
        if self.per_option:
            high, domain = max(low, min(high, 1 / most_offered)), (0, 1 / most_offered)
        return replace(self, low=low, high=high, unit="1", domain=domain)

    def check(self, values: ArrayLike, most_offered: int | None = None) -> None:
        """Refuse values outside the domain, which may depend on the number of options on offer."""
        low, high = (0, 1 / most_offered) if self.per_option and most_offered else self.domain
        numbers = np.atleast_1d(values)
        wrong = numbers[~(np.isfinite(numbers) & (numbers >= low) & (numbers <= high))]
        if wrong.size:
            raise InputError(
                f"{self.name} must be a finite number from {low:g} to {high:g}; got {wrong[0]:g}."
            )

    def value_at(self, position: np.ndarray) -> np.ndarray:
        """The value at a position from 0 (the lower bound) to 1 (the upper) on the scale."""
        if self.scale == "log":
            value = self.low * (self.high / self.low) ** position
        elif self.scale == "logit":
            share = (expit(logit(_MARGIN) * (1 - 2 * position)) - _MARGIN) / (1 - 2 * _MARGIN)
            value = self.low + (self.high - self.low) * share
        else:
            value = self.low + (self.high - self.low) * position
        return np.where(position <= 0, self.low, np.where(position >= 1, self.high, value))

    def position_of(self, value: np.ndarray) -> np.ndarray:
        """The inverse of `value_at`. A value beyond a bound counts as on it."""
        value = np.clip(value, self.low, self.high)
        if self.scale == "log":
            return np.log(value / self.low) / np.log(self.high / self.low)
        share = (value - self.low) / (self.high - self.low)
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
        return np.full_like(position, self.high - self.low)


def rate(name: str) -> Parameter:
    """A learning rate or a probability."""
    return Parameter(name, 0, 1, scale="logit", domain=(0, 1))


def reward_scale(payoffs: np.ndarray) -> float:
    """The largest size of a payoff, rounded up to 1 or 3 times a power of ten.

    >>> reward_scale(np.array([-29.2, 4.0])), reward_scale(np.array([0.0, 1.0]))
    (30.0, 1.0)
    """
    largest = float(np.abs(payoffs).max(initial=0)) or 1.0
    power = 10.0 ** math.floor(math.log10(largest))
    return next(step * power for step in (1, 3, 10) if step * power >= largest * (1 - 1e-12))
