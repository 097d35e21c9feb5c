"""`Model`: one definition that gives the likelihood, the simulation and the latent variables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from types import MappingProxyType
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
        previous: The state at the end of this learner's last block; None in the first. With
            contexts, it is this context's state from the last block that had it.
        mean_payoff: The mean payoff of random play. Only a simulation knows it; None in a fit.
        key: A JAX random key for this block. Only a sampling model gets one.
        labels: The names of the K options.
        contexts: The names of the contexts; none if the design has none.
        states: How many states a first choice can lead to; 0 if trials have one stage.
        second_options: How many options each of those states has.
    """

    options: int
    longest: int
    previous: State | None = None
    mean_payoff: Array | None = None
    key: Array | None = None
    labels: tuple[str, ...] = ()
    contexts: tuple[str, ...] = ()
    states: int = 0
    second_options: int = 0


class Trial(NamedTuple):
    """What a learner is shown before a choice.

    Attributes:
        number: The trial's place in its block, from 1.
        offered: K flags, true for the options that can be chosen.
        context: A position in `Block.contexts`; 0 if there are none.
        forced: Whether the choice is imposed.
        columns: A number for each of the model's `columns`.
        common: With two stages, the state to which each of the K options usually leads.
    """

    number: Any
    offered: Any
    context: Any = 0
    forced: Any = False
    columns: Mapping[str, Any] = MappingProxyType({})
    common: Any = None


class Outcome(NamedTuple):
    """What a learner sees after a choice.

    Attributes:
        chosen: K flags, true for the option that was chosen. With two stages, at the first.
        reward: The payoff of that option; 0 if none was shown.
        seen: K flags, true for the chosen option and for any whose forgone payoff was shown.
        payoffs: K payoffs, 0 where not `seen`.
        trial: The `Trial` on which this happened.
        reached: With two stages, a flag for each state, true for the one that was reached.
        second_chosen: With two stages, a flag for each second option, true for the chosen one.
    """

    chosen: Array
    reward: Array
    seen: Array
    payoffs: Array
    trial: Any = None
    reached: Any = None
    second_chosen: Any = None


@dataclass(frozen=True)
class Model:
    """Named, bounded parameters, and pure JAX functions for one learner on one trial.

    Each function first takes the parameters, as a mapping from name to scalar.

    Attributes:
        start: `(parameters, block) -> state`, when a `Block` starts. The state is a dict of
            arrays. An entry "values", one number an option, gives prediction errors.
        learn: `(parameters, state, outcome) -> state`, after an `Outcome`. It is skipped on a
            missed trial, and where the choice brought no feedback.
        policy: `(parameters, state, offered) -> K log probabilities`, with `-inf` for options
            that the K flags in `offered` leave out. `log_softmax` does that.
        choose: `(parameters, state, offered, key) -> the index of an option`. A sampling model,
            which has no closed likelihood, gives this in place of `policy`. It can be
            simulated but not fitted. `key` is a fresh JAX random key on every trial.
        observe: `(parameters, state, trial) -> state`, shown the `Trial` before the choice.
        after_trial: `(parameters, state, outcome) -> state`, at the end of every trial, for what
            needs no feedback, such as a habit or the passing of time. Without feedback nothing
            is `seen`, and on a missed trial nothing is `chosen` either.
        second_policy: `(parameters, state, reached) -> log probabilities` of the second options,
            in the state that the flags mark. Only a model that has it suits two-stage trials.
        prediction_error: `(parameters, state, outcome) -> a number` for the latent variables,
            where it is not the reward minus the chosen option's value.
        columns: The columns of the trials or of the participants that `Trial.columns` holds.
            `NAME=LABEL` is 1 where the column has that label, and 0 elsewhere.
        separate_contexts: Whether each context gets a state of its own. If not, one state meets
            them all, and the model tells them apart by `Trial.context`.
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
    observe: Callable[[Values, State, Trial], State] | None = None
    after_trial: Callable[[Values, State, Outcome], State] | None = None
    second_policy: Callable[[Values, State, Array], Array] | None = None
    prediction_error: Callable[[Values, State, Outcome], Array] | None = None
    columns: Sequence[str] = ()
    separate_contexts: bool = True
    description: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        columns = [self.columns] if isinstance(self.columns, str) else self.columns
        object.__setattr__(self, "columns", tuple(columns))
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
        if unknown := bounds.keys() - self.bounds.keys():
            raise unknown_name(f"{self.name} parameter", min(unknown), self.bounds)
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
