"""`StatedEffect`: a difference that a planned study should find, in the parameters' own units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real

from primacy.choice.models.catalogue import parse_bounds
from primacy.errors import InputError

COLUMN, LEVELS = "treatment", ("control", "treated")
_EXAMPLE = "learning_rate=0.3:0.45"


@dataclass(frozen=True, kw_only=True)
class StatedEffect:
    """A typical person's `parameter` is `control` in one group or session, `treated` in another.

    Typical values are medians over people. What is not stated here comes from a pilot's trials.

    Attributes:
        within: Whether everyone plays both sessions. Otherwise there are two equal groups.
        typical: The values of the model's other free parameters.
        spread: Each free parameter's standard deviation across people, under `control`.
        correlation: Between a person's true values in the two sessions, for every parameter. The
            lower it is, the more the effect varies from person to person.

    >>> StatedEffect(parameter="learning_rate", control=0.3, treated=0.45).describe()
    'learning_rate 0.3 against 0.45, between groups'
    """

    parameter: str
    control: float
    treated: float
    within: bool = False
    typical: Mapping[str, float] = field(default_factory=dict)
    spread: Mapping[str, float] = field(default_factory=dict)
    correlation: float = 0.7

    def __post_init__(self) -> None:
        stated = self.control, self.treated, *self.typical.values(), *self.spread.values()
        for value in *stated, self.correlation:
            if not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"A stated effect takes finite numbers; got {value!r}.")
        if min(self.spread.values(), default=0) < 0:
            raise InputError("A spread is a standard deviation. Give one of 0 or more.")
        if not 0 <= self.correlation <= 1:
            raise InputError(f"The correlation must be from 0 to 1; got {self.correlation:g}.")
        if self.parameter in self.typical:
            raise InputError(
                f"The effect already gives the typical {self.parameter}. Leave it out of --typical."
            )

    @property
    def formula(self) -> str:
        """The effect that a simulated study is fitted with."""
        return f"{self.parameter} ~ {COLUMN}"

    def describe(self) -> str:
        """The effect in a few words."""
        design = "within people" if self.within else "between groups"
        return f"{self.parameter} {self.control:g} against {self.treated:g}, {design}"


def parse_difference(text: str) -> tuple[str, float, float]:
    """
    >>> parse_difference("learning_rate=0.3:0.45")
    ('learning_rate', 0.3, 0.45)
    """
    if "~" in text or "=" not in text or ":" not in text:
        raise InputError(
            "To find its power, state an effect as PARAMETER=CONTROL:TREATED, such as "
            f"{_EXAMPLE}; got {text!r}."
        )
    ((name, values),) = parse_bounds([text]).items()
    return name, *values


def parse_values(settings: Sequence[str]) -> dict[str, float]:
    """
    >>> parse_values(["learning_rate=0.15"])
    {'learning_rate': 0.15}
    """
    if ranges := [setting for setting in settings if ":" in setting]:
        raise InputError(f"Give one value, as NAME=VALUE; got {ranges[0]!r}.")
    return {name: value for name, (value, _) in parse_bounds(settings).items()}
