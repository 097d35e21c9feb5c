"""The compiled loop in which a group of learners and their task take turns."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from primacy.choice.models.lanes import across_lanes
from primacy.choice.models.model import Trial
from primacy.choice.models.probabilities import total
from primacy.choice.models.stepping import Response, Stepper, pick
from primacy.choice.simulation.rules import MISSED, Rules
from primacy.choice.tasks.task import Columns
from primacy.errors import InputError

INVALID = -2
_FOR_THE_BLOCK = 2**31  # Far from the small numbers that a model may fold into its keys.


@partial(jax.jit, static_argnums=0)
def prepare(rules: Rules, settings: Any, rows: Columns, uniform: Any) -> tuple[Columns, Columns]:
    """The uniform numbers by purpose, and all that can be presented before any choice is made."""
    random, used = {}, 0
    for purpose, count in rules.needs.items():
        if count:
            random[purpose], used = uniform[:, used : used + count], used + count
    if rules.start or not rules.present:
        return random, {}
    present = partial(rules.presented, settings, None)
    return random, jax.vmap(present)(rows, random.pop("present"))


@partial(jax.jit, static_argnums=(0, 1, 2))
def roll_out(
    stepper: Stepper, rules: Rules, length: int, p: Any, settings: Any, inputs: Any, first: Any
) -> Columns:
    """The choices of a group of learners and the columns that follow, by trial, with lanes last.

    `inputs` has every row's parameters, as far as they change within a learner; its columns; the
    model's own columns; and the uniform numbers. `first` is each learner's first row.
    """

    def begin(p: Any, row: Columns, own: Columns, random: Columns) -> Any:
        learner = stepper.begin(p, row.get("mean_payoff"), _block_key(stepper, random))
        return learner, rules.started(settings, row, random.get("start"))

    # Sampling models have long memories, which are better laid out one learner after another.
    vectorise, axis = (across_lanes, -1) if stepper.policy else (jax.vmap, 0)

    def inputs_at(t: Any) -> Any:
        return jax.tree.map(
            lambda a: jnp.moveaxis(a.at[first + t].get(mode="clip"), 0, axis), inputs
        )

    def step(carried: Any, t: Any) -> Any:
        play = vectorise(partial(_trial, stepper, rules, settings))
        changing, *others = inputs_at(t)
        carried, columns = play(p | changing, *carried, *others)
        return carried, jax.tree.map(lambda a: jnp.moveaxis(a, axis, -1), columns)

    changing, *others = inputs_at(0)
    return jax.lax.scan(step, vectorise(begin)(p | changing, *others), jnp.arange(length))[1]


def _trial(
    stepper: Stepper,
    rules: Rules,
    settings: Any,
    p: Any,
    learner: Any,
    state: Any,
    row: Columns,
    own: Columns,
    random: Columns,
) -> tuple[Any, Columns]:
    made: Columns = {}
    if rules.start:
        fresh = rules.started(settings, row, random["start"])
        state = jax.tree.map(partial(jnp.where, row["new_block"]), fresh, state)
        made = rules.presented(settings, state, row, random.get("present"))
    row = row | made
    trial = _as_seen(stepper, rules, row, own)
    learner = stepper.present(
        p, learner, trial, row["new_block"], row.get("mean_payoff"), _block_key(stepper, random)
    )
    choice = _choose(stepper, p, learner.state, trial.offered, random["choice"][0])
    if "imposed" in row:
        choice = jnp.where(trial.forced, row["imposed"], choice)
    choice = jnp.where(row["missed"], MISSED, choice)
    made["choice"], reached, second = choice.astype(jnp.int8), None, None
    answer = partial(rules.answered, settings, random=random.get("respond"))
    if rules.stages == 2:
        state, columns = answer(state, row, choice, stage=1)
        reached = columns["state"]
        log_policy = stepper.second_policy(p, learner.state, jnp.maximum(reached, 0))
        second = _sample(log_policy, jnp.isfinite(log_policy), random["choice"][1])
        second = jnp.where((choice < 0) | row.get("second_missed", False), MISSED, second)
        made |= columns | {"second_choice": second.astype(jnp.int8)}
    feedback = row.get("feedback")
    if rules.respond:
        last = choice if second is None else second
        state, columns = answer(state, row | made, last, stage=rules.stages)
        made |= columns
        feedback = ~jnp.isnan(made["reward"]) & (True if feedback is None else feedback)
    if "payoff" not in row and "shown" in row:
        raise InputError("This task does not say what the other options pay, so it cannot show it.")
    if "payoff" not in row and not rules.respond:
        raise InputError("This task gives no 'payoff' in `present`, so it needs `respond`.")
    payoffs = row.get("payoff", 0.0)
    if rules.respond:
        payoffs = jnp.where(jnp.arange(stepper.options) == choice, made["reward"], payoffs)
    response = Response(choice, payoffs, row.get("shown"), feedback, reached, second)
    trial = trial._replace(columns=_as_seen(stepper, rules, row | made, own).columns)
    return (stepper.respond(p, learner, response, trial), state), made


def _as_seen(stepper: Stepper, rules: Rules, row: Columns, own: Columns) -> Trial:
    """What the learner is shown. A column that `respond` has yet to make is 0."""
    columns = dict(own)
    for entry in set(stepper.model.columns) - own.keys():
        name, _, label = entry.partition("=")
        labels = dict(rules.labels).get(name, ())
        value = row.get(name, jnp.nan)
        columns[entry] = jnp.nan_to_num(1.0 * (value == labels.index(label) if label else value))
    return Trial(
        row["trial"],
        row.get("offered", jnp.ones(stepper.options, bool)),
        jnp.asarray(row.get("context", 0), jnp.int32),
        row["imposed"] >= 0 if "imposed" in row else jnp.bool(False),
        columns,
        row.get("common"),
    )


def _choose(stepper: Stepper, p: Any, state: Any, offered: Any, uniform: Any) -> Any:
    if stepper.choose:
        choice = stepper.choose(p, state, offered, _key_of(uniform))
        return jnp.where(pick(offered, choice), choice, INVALID)
    return _sample(stepper.policy(p, state, offered), offered, uniform)


def _sample(log_policy: Any, offered: Any, uniform: Any) -> Any:
    probabilities = jnp.exp(log_policy)
    whole, below, choice = total(probabilities), jnp.zeros(()), jnp.zeros((), int)
    for probability in probabilities[:-1]:
        below += probability
        choice += below <= uniform * whole
    return jnp.where((abs(whole - 1) < 1e-6) & pick(offered, choice), choice, INVALID)


def _block_key(stepper: Stepper, random: Columns) -> Any:
    if not stepper.choose:
        return None
    return jax.random.fold_in(_key_of(random["choice"][0]), _FOR_THE_BLOCK)


def _key_of(uniform: Any) -> Any:
    bits = jax.lax.bitcast_convert_type(uniform, jnp.uint32)
    return jax.random.wrap_key_data(bits, impl="threefry2x32")
