"""A model's parameters: their bounds, and the scale on which they are searched."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from primacy.choice.models.ranges import Range, Scale
from primacy.errors import InputError, unknown_name

Unit = Literal["1", "reward", "1/reward"]


@dataclass(frozen=True)
class Parameter:
    """A named number between `low` and `high`. Equal bounds fix it.

    Attributes:
        scale: How the range is searched. "log" suits a range of many magnitudes, and "logit"
            a rate or probability, which needs finer steps near its ends.
        unit: What the bounds are multiples of. With "reward" and "1/reward" they follow each
            participant's reward scale: the largest size of a payoff that they saw.
        domain: The values for which the equations make sense, whatever the bounds.
        per_option: Whether it is a probability given to every offered option, and so at most
            1/K where a trial offers the participant as many as K.
        from_payoffs: For a fixed parameter, its value given one participant's payoffs.
        declared: Set by a fit, where bounds differ between participants: the parameter as it was
            given. `low` and `high` then span everyone's bounds.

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
    declared: "Parameter | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for kind, value, known in ("scale", self.scale, Scale), ("unit", self.unit, Unit):
            if value not in get_args(known):
                raise unknown_name(kind, value, get_args(known))
        if not (math.isfinite(self.low) and math.isfinite(self.high) and self.low <= self.high):
            raise InputError(
                f"{self.name} needs finite bounds, the lower first; got {self.low} and {self.high}."
            )
        self.check(self.bounds)
        if self.from_payoffs and not self.is_fixed:
            raise InputError(f"{self.name} comes from the payoffs, so give it equal bounds.")
        if self.scale == "log" and self.low <= 0 and not self.is_fixed:
            raise InputError(f"{self.name} is on a log scale, so give it a lower bound above 0.")

    @property
    def bounds(self) -> tuple[float, float]:
        """`low` and `high`."""
        return self.low, self.high

    @property
    def is_fixed(self) -> bool:
        """Whether each participant's bounds are equal."""
        return self.declared.is_fixed if self.declared else self.low == self.high

    def within(self, low: float, high: float) -> "Parameter":
        """The same parameter with absolute bounds. A range that reaches 0 cannot stay on logs."""
        scale = "logit" if self.scale == "log" and low <= 0 else self.scale
        plain = replace(self.declared or self, unit="1", from_payoffs=None)
        return replace(plain, low=float(low), high=float(high), scale=scale)

    def on(self, reward_scale: float, most_offered: int) -> "Parameter":
        """The same parameter with one pair of absolute bounds for everyone."""
        declared = self.declared or self
        low, high = declared._absolute(reward_scale, most_offered)
        domain = (0, 1 / most_offered) if self.per_option else self.domain
        return replace(declared, low=low, high=high, unit="1", domain=domain)

    def ranges(self, payoffs: Sequence[np.ndarray], most_offered: np.ndarray) -> Range:
        """Each participant's absolute bounds, from the payoffs and the offers that they saw."""
        declared = self.declared or self
        if declared.from_payoffs:
            values = np.array([declared.from_payoffs(each) for each in payoffs], float)
            return Range(values, values, self.scale)
        scales = np.array(
            [reward_scale(each) for each in payoffs] if declared.unit != "1" else [1] * len(payoffs)
        )
        bounds = map(declared._absolute, scales.tolist(), most_offered.tolist())
        low, high = np.array(list(bounds), float).T
        if self.per_option:
            self.check(low, int(most_offered.max()))
        return Range(low, high, self.scale)

    def spanning(self, ranges: Range) -> "Parameter":
        """The same parameter, showing the widest of these bounds. In a fit they stay personal."""
        declared = self.declared or self
        if declared.unit == "1" and not (declared.per_option or declared.from_payoffs):
            return declared
        low, high = float(ranges.low.min()), float(ranges.high.max())
        return replace(declared, low=low, high=high, unit="1", declared=declared)

    def _absolute(self, reward_scale: float, most_offered: int) -> tuple[float, float]:
        factor = {"1": 1, "reward": reward_scale, "1/reward": 1 / reward_scale}[self.unit]
        low, high = self.low * factor, self.high * factor
        return low, max(low, min(high, 1 / most_offered)) if self.per_option else high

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
        return Range(self.low, self.high, self.scale).value_at(position)

    def position_of(self, value: np.ndarray) -> np.ndarray:
        """The inverse of `value_at`. A value beyond a bound counts as on it."""
        return Range(self.low, self.high, self.scale).position_of(value)

    def slope_at(self, position: np.ndarray) -> np.ndarray:
        """The derivative of `value_at`."""
        return Range(self.low, self.high, self.scale).slope_at(position)


def rate(name: str) -> Parameter:
    """A learning rate or a probability."""
    return Parameter(name, 0, 1, scale="logit", domain=(0, 1))


def reward_scale(payoffs: np.ndarray) -> float:
    """The largest size of a payoff, or 1 if all are 0.

    >>> reward_scale(np.array([-29.2, 4.0])), reward_scale(np.array([0.0, 0.0]))
    (29.2, 1.0)
    """
    return float(np.abs(payoffs).max(initial=0)) or 1.0
