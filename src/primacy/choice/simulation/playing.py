"""Models playing a bandit freely."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.choice.checks import check_count, check_seed
from primacy.choice.inference.fitting import Fit
from primacy.choice.models.lanes import across_lanes, in_groups
from primacy.choice.models.model import Model, Trial
from primacy.choice.models.probabilities import total
from primacy.choice.models.stepping import Layout, Response, Stepper, double_precision, pick, spans
from primacy.choice.simulation.bandit import Bandit
from primacy.choice.simulation.casting import Given, parameter_table, unpack
from primacy.choice.simulation.payoffs import draw
from primacy.choice.trials import Trials
from primacy.errors import PrimacyError

_MISSED, _INVALID = -1, -2
_FOR_THE_BLOCK = 2**31  # Far from the small numbers that a model may fold into its keys.


@dataclass(frozen=True, eq=False, kw_only=True)
class Play:
    """One run of an experiment, as arrays aligned with the rows of `bandit.design`.

    Attributes:
        choices: Positions in `bandit.options`, and -1 on a missed trial.
        payoffs: What each option would have paid, by row and option.
    """

    bandit: Bandit
    choices: np.ndarray = field(repr=False)
    payoffs: np.ndarray = field(repr=False)

    @property
    def rewards(self) -> np.ndarray:
        """What each choice paid, and NaN on a missed trial."""
        received = self.payoffs[np.arange(len(self.choices)), self.choices]
        return np.where(self.choices == _MISSED, np.nan, received)

    def to_trials(self) -> Trials:
        """The run as a table, which every measure and `fit` take."""
        bandit = self.bandit
        choice = pd.Categorical.from_codes(self.choices, bandit.options)
        frame = bandit.design.assign(choice=choice, reward=self.rewards)
        if bandit.shown.any():
            shown = np.where(bandit.shown & ~bandit.missed[:, None], self.payoffs, np.nan)
            frame[[f"forgone_{label}" for label in bandit.options]] = shown
        return Trials(frame, options=bandit.options, risky=bandit.risky)


def simulate(
    model: str | Model | Fit, bandit: Bandit, parameters: Given = None, *, seed: int = 0
) -> Trials:
    """Let a model play a bandit once.

    Args:
        model: A model, or a `Fit`, whose participants then play with their own estimates.
        parameters: A value by name for everyone, or a table with a row a `participant`.
        seed: With a participant's name, it fixes all that happens to that participant.

    >>> from primacy.choice import draw_problems
    >>> bandit = Bandit.from_problems(draw_problems(3), participants=2, trials=10)
    >>> simulate("q-learning", bandit, {"learning_rate": 0.3, "inverse_temperature": 2})
    Trials(2 participants, 6 blocks, 60 choices, 0 missed, options ('safe', 'risky'))
    """
    return next(replicate(model, bandit, parameters, simulations=1, seed=seed)).to_trials()


def replicate(
    model: str | Model | Fit,
    bandit: Bandit,
    parameters: Given = None,
    *,
    simulations: int,
    seed: int = 0,
) -> Iterator[Play]:
    """Repeat an experiment, yielding each run as arrays, so that it can be reduced and dropped.

    The first run is that of `simulate`. One seed gives the same random numbers whatever the model,
    its parameters and the payoffs, so differences between conditions have little noise.

    >>> from primacy.choice import draw_problems
    >>> bandit = Bandit.from_problems(draw_problems(3), participants=50)
    >>> plays = replicate("chance", bandit, simulations=10)
    >>> round(float(np.mean([play.choices.mean() for play in plays])), 2)
    0.5
    """
    check_count("simulations", simulations, 1, 10**9)
    check_seed(seed)
    model, parameters = unpack(model, parameters)
    return _plays(model, bandit, parameter_table(model, bandit, parameters), simulations, seed)


class _Rows(NamedTuple):
    new_block: Any
    missed: Any
    offered: Any
    shown: Any
    mean_payoff: Any
    number: Any


def _plays(
    model: Model, bandit: Bandit, parameters: pd.DataFrame, simulations: int, seed: int
) -> Iterator[Play]:
    first_row, lengths = spans(bandit.design["participant"])
    options, trial = len(bandit.options), bandit.design["trial"].to_numpy()
    stepper = Stepper.of(model, Layout(bandit.options, int(trial.max())))
    streams = [_stream(seed, name) for name in bandit.participants]
    values = {name: column.to_numpy() for name, column in parameters.items()}
    longest = int(lengths.max())
    played = np.arange(longest) < lengths[:, None]
    with double_precision():
        rows, source = jax.device_put(
            (_rows(bandit, trial, first_row), (bandit.payoffs, bandit.distribution))
        )

    def play(payoffs: jax.Array, luck: jax.Array, lanes: np.ndarray) -> list[np.ndarray]:
        p = {name: value[lanes] for name, value in values.items()}
        with double_precision():
            return [np.asarray(_play(stepper, longest, p, rows, payoffs, luck, first_row[lanes])).T]

    for _ in range(simulations):
        uniform = np.empty((len(trial), options + 1))
        for stream, part in zip(streams, np.split(uniform, first_row[1:]), strict=True):
            stream.random(out=part)
        with double_precision():
            payoffs, luck = draw(*source, uniform[:, 1:]), jax.device_put(uniform[:, 0])
        choices = in_groups(partial(play, payoffs, luck), lengths)[0][played]
        if (choices == _INVALID).any():
            raise PrimacyError(
                f"{model.name} made no valid choice for participant "
                f"{bandit.design['participant'].iloc[choices.argmin()]}. Check its parameters, "
                "and the model with check_model."
            )
        yield Play(bandit=bandit, choices=choices.astype(int), payoffs=np.asarray(payoffs))


def _stream(seed: int, participant: str) -> np.random.Generator:
    digest = hashlib.sha256(participant.encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


def _rows(bandit: Bandit, trial: np.ndarray, first_row: np.ndarray) -> _Rows:
    """What is the same on every row is left out, so that the compiler can drop it."""
    new_block, offered = trial == 1, bandit.offered
    new_block[first_row] = False
    mean_payoff = (bandit.payoffs.means[bandit.distribution] * offered).sum(1) / offered.sum(
        1
    ).clip(1)
    shown = bandit.shown if bandit.shown.any() else None
    varying = None if offered.all() else offered
    return _Rows(new_block, bandit.missed, varying, shown, mean_payoff, trial)


@partial(jax.jit, static_argnums=(0, 1))
def _play(
    stepper: Stepper, length: int, p: Any, rows: _Rows, payoffs: Any, luck: Any, first: Any
) -> Any:
    """The choices of a group of learners, by trial and lane."""

    def block_key(luck: Any) -> Any:
        return jax.random.fold_in(_key_of(luck), _FOR_THE_BLOCK) if stepper.choose else None

    def begin(p: Any, mean_payoff: Any, luck: Any) -> Any:
        return stepper.first(p, mean_payoff, block_key(luck))

    def trial(p: Any, state: Any, row: _Rows, payoffs: Any, luck: Any) -> Any:
        offered = jnp.ones(stepper.options, bool) if row.offered is None else row.offered
        now = Trial(row.number, offered)
        state = stepper.enter(p, state, now, row.new_block, None, row.mean_payoff, block_key(luck))
        choice = jnp.where(row.missed, _MISSED, _choose(stepper, p, state, offered, luck))
        state = stepper.update(p, state, Response(choice, payoffs, row.shown), now)
        return state, choice.astype(jnp.int8)

    # Sampling models have long memories, which are better laid out one learner after another.
    vectorise, axis = (across_lanes, -1) if stepper.policy else (jax.vmap, 0)

    def step(state: Any, t: Any) -> Any:
        now = jax.tree.map(
            lambda a: jnp.moveaxis(a.at[first + t].get(mode="clip"), 0, axis), (rows, payoffs, luck)
        )
        return vectorise(trial)(p, state, *now)

    state = vectorise(begin)(p, rows.mean_payoff[first], luck[first])
    return jax.lax.scan(step, state, jnp.arange(length))[1]


def _key_of(luck: Any) -> Any:
    bits = jax.lax.bitcast_convert_type(luck, jnp.uint32)
    return jax.random.wrap_key_data(bits, impl="threefry2x32")


def _choose(stepper: Stepper, p: Any, state: Any, offered: Any, luck: Any) -> Any:
    if stepper.choose:
        choice = stepper.choose(p, state, offered, _key_of(luck))
        return jnp.where(pick(offered, choice), choice, _INVALID)
    probabilities = jnp.exp(stepper.policy(p, state, offered))
    whole, below, choice = total(probabilities), jnp.zeros(()), jnp.zeros((), int)
    for probability in probabilities[:-1]:
        below += probability
        choice += below <= luck * whole
    return jnp.where((abs(whole - 1) < 1e-6) & pick(offered, choice), choice, _INVALID)
