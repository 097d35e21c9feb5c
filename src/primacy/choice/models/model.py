"""`Model`: one definition that gives the likelihood, the simulation and the latent variables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, NamedTuple

from jax import Array

from primacy.choice.models.parameters import Parameter
from primacy.errors import InputError, unknown_name

Values = Mapping[str, Array]
"""One participant's parameters by name, each a scalar."""

State = dict[str, Any]
"""A learner's memory: arrays by name, whose shapes and types never change."""


class Block(NamedTuple):
    """What a learner is told when a block starts.

    Attributes:
        options: How many options the design has, K. A Python int, so it can size arrays.
        longest: How many trials the longest block has. A Python int too.
        previous: The state at the end of this learner's last block; None in the first.
        mean_payoff: The mean payoff of random play. Only a simulation knows it; None in a fit.
        key: A JAX random key for this block. Only a sampling model gets one.
    """

    options: int
    longest: int
    previous: State | None = None
    mean_payoff: Array | None = None
    key: Array | None = None


class Outcome(NamedTuple):
    """What a learner sees after a choice.

    Attributes:
        chosen: K flags, true for the option that was chosen.
        reward: The payoff of that option.
        seen: K flags, true for the chosen option and for any whose forgone payoff was shown.
        payoffs: K payoffs, 0 where not `seen`.
    """

    chosen: Array
    reward: Array
    seen: Array
    payoffs: Array


@dataclass(frozen=True)
class Model:
    """Named, bounded parameters, and pure JAX functions for one learner on one trial.

    Each function first takes the parameters, as a mapping from name to scalar.

    Attributes:
        start: `(parameters, block) -> state`, when a `Block` starts. The state is a dict of
            arrays. An entry "values", one number an option, gives prediction errors.
        learn: `(parameters, state, outcome) -> state`, after an `Outcome`. A missed trial
            leaves the state as it was.
        policy: `(parameters, state, offered) -> K log probabilities`, with `-inf` for options
            that the K flags in `offered` leave out. `log_softmax` does that.
        choose: `(parameters, state, offered, key) -> the index of an option`. A sampling model,
            which has no closed likelihood, gives this in place of `policy`. It can be
            simulated but not fitted. `key` is a fresh JAX random key on every trial.
        description: A phrase for the methods paragraph of a report.

    >>> import jax.numpy as jnp
    >>> from primacy.choice import Parameter, log_softmax
    >>> last_reward = Model(
    ...     "last-reward",
    ...     [Parameter("weight", 0.01, 100, scale="log")],
    ...     start=lambda p, block: {"values": jnp.zeros(block.options)},
    ...     learn=lambda p, s, out: {"values": jnp.where(out.seen, out.payoffs, s["values"])},
    ...     policy=lambda p, s, offered: log_softmax(p["weight"] * s["values"], offered),
    ... )
    >>> last_reward.bound(weight=(1, 5)).bounds
    {'weight': (1.0, 5.0)}
    """

    name: str
    parameters: Sequence[Parameter]
    _: KW_ONLY
    start: Callable[[Values, Block], State]
    learn: Callable[[Values, State, Outcome], State]
    policy: Callable[[Values, State, Array], Array] | None = None
    choose: Callable[[Values, State, Array, Array], Array] | None = None
    description: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        if (self.policy is None) == (self.choose is None):
            raise InputError(f"The model {self.name} needs either `policy` or `choose`, not both.")
        if len(self.bounds) < len(self.parameters):
            raise InputError(f"Two parameters of {self.name} share a name. Rename one of them.")

    def __repr__(self) -> str:
        return f"Model({self.name!r}, parameters={list(self.bounds)})"

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """Each parameter's lower and upper bound, in that parameter's `unit`."""
        return {parameter.name: parameter.bounds for parameter in self.parameters}

    @property
    def free(self) -> tuple[Parameter, ...]:
        """The parameters that a fit estimates."""
        return tuple(parameter for parameter in self.parameters if not parameter.is_fixed)

    @property
    def fixed(self) -> dict[str, float]:
        """The values of the parameters that a fit holds still."""
        return {each.name: float(each.low) for each in self.parameters if each.is_fixed}

    def bound(self, **bounds: tuple[float, float]) -> "Model":
        """The same model with other bounds, in the data's own units."""
        for name in sorted(bounds.keys() - self.bounds.keys()):
            raise unknown_name(f"{self.name} parameter", name, self.bounds)
        changed = [p.within(*bounds[p.name]) if p.name in bounds else p for p in self.parameters]
        return replace(self, parameters=changed)

    def fix(self, **values: float) -> "Model":
        """The same model with some parameters held at given values."""
        return self.bound(**{name: (value, value) for name, value in values.items()})

    def named(self, name: str) -> "Model":
        """The same model under another name, to tell variants apart in one comparison."""
        return replace(self, name=name)

    def on(self, reward_scale: float, most_offered: int) -> "Model":
        """The same model with the absolute bounds that it has on a data set."""
        return replace(self, parameters=[p.on(reward_scale, most_offered) for p in self.parameters])
