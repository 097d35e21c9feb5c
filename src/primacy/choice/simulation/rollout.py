"""The compiled loop in which a group of learners and their task take turns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

from primacy.choice.models.lanes import across_lanes
from primacy.choice.models.model import Trial
from primacy.choice.models.probabilities import total
from primacy.choice.models.stepping import Response, Stepper, pick
from primacy.choice.tasks.task import Columns, Task
from primacy.errors import InputError

MISSED, INVALID = -1, -2
_FOR_THE_BLOCK = 2**31  # Far from the small numbers that a model may fold into its keys.


@dataclass(frozen=True)
class Rules:
    """A task without its arrays. Equal rules share their compiled code."""

    start: Callable[..., Any] | None
    present: Callable[..., Columns] | None
    respond: Callable[..., tuple[Any, Columns]] | None
    draws: int
    labels: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def of(cls, task: Task) -> "Rules":
        labels = tuple((name, tuple(each)) for name, each in task.labels.items())
        return cls(task.start, task.present, task.respond, task.draws, labels)

    @property
    def stages(self) -> int:
        return 2 if "second_choice" in dict(self.labels) else 1

    @property
    def needs(self) -> dict[str, int]:
        """How many uniform numbers a trial takes, by purpose."""
        return {
            "choice": self.stages,
            "present": self.draws * bool(self.present),
            "respond": self.draws * bool(self.respond) * self.stages,
            "start": self.draws * bool(self.start),
        }


@partial(jax.jit, static_argnums=0)
def prepare(rules: Rules, settings: Any, rows: Columns, uniform: Any) -> tuple[Columns, Columns]:
    """The uniform numbers by purpose, and all that can be presented before any choice is made."""
    random, used = {}, 0
    for purpose, count in rules.needs.items():
        if count:
            random[purpose], used = uniform[:, used : used + count], used + count
    if rules.start or not rules.present:
        return random, {}
    present = partial(_present, rules, settings, None)
    return random, jax.vmap(present)(rows, random.pop("present"))


@partial(jax.jit, static_argnums=(0, 1, 2))
def roll_out(
    stepper: Stepper, rules: Rules, length: int, p: Any, settings: Any, inputs: Any, first: Any
) -> Columns:
    """The choices of a group of learners and the columns that follow, by trial, with lanes last.

    `inputs` has every row's columns, the model's own columns and the uniform numbers. `first`
    is each learner's first row.
    """

    def begin(p: Any, row: Columns, own: Columns, random: Columns) -> Any:
        learner = stepper.begin(p, row.get("mean_payoff"), _block_key(stepper, random))
        return learner, _start(rules, settings, row, random)

    # Sampling models have long memories, which are better laid out one learner after another.
    vectorise, axis = (across_lanes, -1) if stepper.policy else (jax.vmap, 0)

    def inputs_at(t: Any) -> Any:
        return jax.tree.map(
            lambda a: jnp.moveaxis(a.at[first + t].get(mode="clip"), 0, axis), inputs
        )

    def step(carried: Any, t: Any) -> Any:
        play = vectorise(partial(_trial, stepper, rules, settings))
        carried, columns = play(p, *carried, *inputs_at(t))
        return carried, jax.tree.map(lambda a: jnp.moveaxis(a, axis, -1), columns)

    return jax.lax.scan(step, vectorise(begin)(p, *inputs_at(0)), jnp.arange(length))[1]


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
        state = _where(row["new_block"], _start(rules, settings, row, random), state)
        if rules.present:
            made = _present(rules, settings, state, row, random["present"])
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
    if rules.stages == 2:
        state, columns = _respond(rules, settings, state, row, choice, random, stage=1)
        reached = _needed(columns, "state", "at the first stage, `respond`")
        log_policy = stepper.second_policy(p, learner.state, jnp.maximum(reached, 0))
        second = _sample(log_policy, jnp.isfinite(log_policy), random["choice"][1])
        second = jnp.where((choice < 0) | row.get("second_missed", False), MISSED, second)
        made |= columns | {"second_choice": second.astype(jnp.int8)}
    feedback = row.get("feedback")
    if rules.respond:
        last = choice if second is None else second
        state, columns = _respond(rules, settings, state, row | made, last, random, rules.stages)
        made |= columns | {"reward": 1.0 * _needed(columns, "reward", "`respond`")}
        feedback = ~jnp.isnan(made["reward"]) & (True if feedback is None else feedback)
    if "shown" in row or not rules.respond:
        _needed(row, "payoff", "without `respond`, or to show forgone payoffs, `present`")
    payoffs = row.get("payoff", 0.0)
    if rules.respond:
        payoffs = jnp.where(jnp.arange(stepper.options) == choice, made["reward"], payoffs)
    response = Response(choice, payoffs, row.get("shown"), feedback, reached, second)
    return (stepper.respond(p, learner, response, trial), state), made


def _start(rules: Rules, settings: Any, row: Columns, random: Columns) -> Any:
    state = rules.start(settings, row, random["start"]) if rules.start else None
    return jax.tree.map(jnp.asarray, state)


def _present(rules: Rules, settings: Any, state: Any, row: Columns, random: Any) -> Columns:
    assert rules.present is not None
    columns = rules.present(settings, state, row, random)
    if not isinstance(columns, Mapping):
        raise InputError("A task's `present` must return a dict of columns.")
    return {name: jnp.asarray(value) for name, value in columns.items()}


def _respond(
    rules: Rules, settings: Any, state: Any, row: Columns, choice: Any, random: Any, stage: int
) -> tuple[Any, Columns]:
    """The task's answer to a choice. A miss leaves its state, and gives empty columns."""
    if not rules.respond:
        raise InputError("A task with two stages needs `respond`.")
    uniform = random["respond"][(stage - 1) * rules.draws : stage * rules.draws]
    answer = rules.respond(settings, state, row | {"stage": stage}, choice.clip(0), uniform)
    if not (isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], Mapping)):
        raise InputError("A task's `respond` must return its state and a dict of columns.")
    after, columns = answer
    coded = {"better", *dict(rules.labels)}
    return _where(choice >= 0, after, state), {
        name: jnp.where(choice >= 0, value, MISSED if name in coded else jnp.nan)
        for name, value in columns.items()
    }


def _needed(columns: Columns, name: str, giver: str) -> Any:
    if name not in columns:
        raise InputError(f"This task gives no {name!r}: {giver} must return one.")
    return columns[name]


def _as_seen(stepper: Stepper, rules: Rules, row: Columns, own: Columns) -> Trial:
    """What the learner is shown. Its columns that the design lacks come from `present`."""
    columns = dict(own)
    for entry in set(stepper.model.columns) - own.keys():
        name, _, label = entry.partition("=")
        labels = dict(rules.labels).get(name, ())
        columns[entry] = 1.0 * (row[name] == labels.index(label) if label else row[name])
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


def _where(condition: Any, then: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), then, otherwise)
