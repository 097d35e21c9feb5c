"""Priors, and the link from a linear predictor to a parameter's value."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, Literal, TypeAlias, get_args

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr as jax_ndtr
from jax.tree_util import register_dataclass
from scipy.special import ndtr, ndtri

from primacy.choice.models.parameters import Parameter
from primacy.errors import InputError, unknown_name

LinkName = Literal["probit", "log", "identity"]


@dataclass(frozen=True, kw_only=True)
class Prior:
    """One parameter's priors, on the scale of its link.

    The default link is the probit of the parameter's place between its bounds, or between their
    logarithms for a parameter on a log scale. Bounds follow the size of the payoffs, so nothing
    depends on their unit. The default prior puts the typical person anywhere between the bounds.

    Attributes:
        centre: The mean of the normal prior on the typical person.
        scale: Its standard deviation.
        effect: The standard deviation of the normal prior, centred on 0, on a difference between
            levels or on the slope for one standard deviation of a number.
        spread: The scale of the half-normal prior on each standard deviation across people.
        spread_df: Degrees of freedom that make it a half-t prior; 1 gives a half-Cauchy.
        spread_ratio: The standard deviation of the normal prior on the logarithm of the ratio of
            two groups' spreads. At 0 the spreads are equal.
        link: "log" and "identity" ignore the bounds, and work in the data's own units.

    >>> Prior(spread=0.2).describe().split(", spreads ")[1]
    'half-normal(0.2), log spread ratios N(0, 0.7)'
    """

    centre: float = 0.0
    scale: float = 1.0
    effect: float = 1.0
    spread: float = 1.0
    spread_df: float = math.inf
    spread_ratio: float = 0.7
    link: LinkName = "probit"

    def __post_init__(self) -> None:
        if self.link not in get_args(LinkName):
            raise unknown_name("link", self.link, get_args(LinkName))
        if not (isinstance(self.centre, int | float) and math.isfinite(self.centre)):
            raise InputError(f"A prior's centre must be a finite number; got {self.centre!r}.")
        if not (isinstance(self.spread_ratio, int | float) and 0 <= self.spread_ratio <= 10):
            raise InputError(f"A prior's spread_ratio must be 0 to 10; got {self.spread_ratio!r}.")
        for name in "scale", "effect", "spread", "spread_df":
            value = getattr(self, name)
            most = math.inf if name == "spread_df" else 1e6
            if not (isinstance(value, int | float) and 0 < value <= most):
                raise InputError(f"A prior's {name} must be a number above 0; got {value!r}.")

    def describe(self, *, effects: bool = True, ratios: bool = True) -> str:
        """The priors in words. Normal distributions are given by mean and standard deviation."""
        family = "half-normal(" if math.isinf(self.spread_df) else f"half-t({self.spread_df:g}, "
        parts = {
            f"typical person N({self.centre:g}, {self.scale:g})": True,
            f"effects N(0, {self.effect:g})": effects,
            f"spreads {family}{self.spread:g})": True,
            f"log spread ratios N(0, {self.spread_ratio:g})": ratios,
        }
        return ", ".join(part for part, applies in parts.items() if applies)


Priors: TypeAlias = Prior | Mapping[str, Prior]
"""One prior for every parameter, or priors by name. The name "*" stands for all the others."""


def prior_for(name: str, priors: Priors) -> Prior:
    return priors if isinstance(priors, Prior) else priors.get(name, priors.get("*", Prior()))


def parse_priors(settings: list[str]) -> dict[str, Prior]:
    """Priors from `FIELD=VALUE` for every parameter, and `PARAMETER.FIELD=VALUE` for one.

    >>> priors = parse_priors(["learning_rate.spread=0.2", "effect=0.5"])
    >>> [(each.spread, each.effect) for each in priors.values()]
    [(1.0, 0.5), (0.2, 0.5)]
    """
    known = [each.name for each in fields(Prior)]
    changes: dict[str, dict[str, Any]] = {"*": {}}
    for setting in settings:
        target, equals, text = (part.strip() for part in setting.partition("="))
        name, _, field = target.rpartition(".")
        if not equals:
            raise InputError(f"Write a prior as in learning_rate.spread=0.5; got {setting!r}.")
        if field not in known:
            raise unknown_name("prior setting", field, known)
        try:
            changes.setdefault(name or "*", {})[field] = text if field == "link" else float(text)
        except ValueError:
            raise InputError(f"A prior's {field} must be a number; got {text!r}.") from None
    common = Prior(**changes["*"])
    return {name: replace(common, **own) for name, own in changes.items()}


@partial(register_dataclass, data_fields=["low", "high"], meta_fields=["name", "logarithmic"])
@dataclass(frozen=True)
class Link:
    """Between a linear predictor and a value. `low` and `high` are absolute bounds."""

    name: LinkName
    low: Any
    high: Any
    logarithmic: bool

    @classmethod
    def of(cls, parameter: Parameter, prior: Prior) -> "Link":
        least, most = parameter.domain
        reach = {"probit": parameter.bounds, "log": (1e-6, math.inf)}
        low, high = reach.get(prior.link, (-math.inf, math.inf))
        if low < least or high > most:
            raise InputError(
                f"{parameter.name} must stay from {least:g} to {most:g}, which the link "
                f"{prior.link} does not ensure. Use the link probit."
            )
        return cls(prior.link, parameter.low, parameter.high, parameter.scale == "log")

    def value(self, predictor: Any) -> Any:
        """Of a NumPy array or a JAX one."""
        xp, cdf = (np, ndtr) if isinstance(predictor, np.ndarray) else (jnp, jax_ndtr)
        if self.name != "probit":
            return xp.exp(predictor) if self.name == "log" else predictor
        if self.logarithmic:
            return self.low * xp.exp(xp.log(self.high / self.low) * cdf(predictor))
        return self.low + (self.high - self.low) * cdf(predictor)

    def predictor(self, value: Any) -> np.ndarray:
        """The inverse of `value`. It stays finite on a bound."""
        if self.name != "probit":
            return np.log(np.maximum(value, 1e-6)) if self.name == "log" else np.asarray(value)
        ends = value, self.low, self.high
        x, low, high = map(np.log, ends) if self.logarithmic else ends
        return ndtri(np.clip((x - low) / (high - low), 1e-4, 1 - 1e-4))

    def describe(self) -> str:
        if self.name != "probit":
            return {"log": "its logarithm", "identity": "its own scale"}[self.name]
        scale = ", on a log scale" if self.logarithmic else ""
        return f"the probit of its place from {self.low:.4g} to {self.high:.4g}{scale}"
