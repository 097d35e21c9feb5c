"""`check_model`: does a user's model keep the promises that fitting and simulation rely on?"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.choice.evaluation.check_task import PARTICIPANTS, can_start, stepper_for, task_for
from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.inference.likelihood import Likelihood, log_likelihoods
from primacy.choice.models.catalogue import get_model
from primacy.choice.models.model import Model, Trial
from primacy.choice.models.stepping import Response, Stepper, double_precision
from primacy.choice.simulation.playing import simulate
from primacy.choice.trials import Trials
from primacy.errors import InputError, PrimacyError

_POINTS = PARTICIPANTS  # Each one plays at a point of their own.
_INSIDE = np.arange(_POINTS // 2, _POINTS)  # Those whose point is not a corner.
_STEP = 1e-7


def check_model(model: str | Model, *, options: int | None = None) -> list[str]:
    """Try a model on a small task, and return the checks that it passed.

    The task has contexts, changing offers, misses, hidden and forgone payoffs, several blocks and
    the model's own columns. It has two stages if the model does. An `InputError` names the first
    check that fails, and what to do about it.

    Args:
        options: How many the task has. By default 3, or 2 if the model refuses 3.

    >>> check_model("chance")[0]
    'the state keeps its form'
    """
    model = get_model(model)
    stepper = stepper_for(model, options)
    model = model.on(1, stepper.options)
    can_be_fitted = model.policy and can_start(model, stepper, mean_payoff=None)
    checks = _PLAYING | _LIKELIHOOD if can_be_fitted else _PLAYING
    case = _Case(model, stepper)
    for name, check in checks.items():
        try:
            fault = next(check(case), None)
        except Exception as error:
            hint = _TRACED if isinstance(error, jax.errors.JAXTypeError) else ""
            raise InputError(
                f"{model.name} fails the check that {name}: it raised {type(error).__name__}: "
                f"{str(error).partition(chr(10))[0]}{hint}"
            ) from error
        if fault:
            raise InputError(f"{model.name} fails the check that {name}: {fault}")
    return list(checks)


@dataclass(frozen=True)
class _Case:
    """A model on its task. The checks share one simulation and one compiled likelihood."""

    model: Model
    stepper: Stepper

    @cached_property
    def points(self) -> np.ndarray:
        """Positions: the corners of the range first, then points inside it."""
        free = len(self.model.free)
        points = np.random.default_rng(0).uniform(0.05, 0.95, (_POINTS, free))
        corners = list(islice(product((0, 1), repeat=free), _POINTS // 2))
        points[: len(corners)] = corners
        return points

    @cached_property
    def trials(self) -> Trials:
        task, free = task_for(self.stepper), self.model.free
        values = {p.name: p.value_at(x) for p, x in zip(free, self.points.T, strict=True)}
        return simulate(self.model, task, pd.DataFrame(values, index=task.participants))

    @cached_property
    def likelihood(self) -> Likelihood:
        return likelihood_of(self.trials, self.model)

    def loss(self, people: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Compiling takes far longer than running, so this uses the code that has gradients."""
        if not self.model.free:
            return self.likelihood.loss(people, points)
        return self.likelihood.surface(people, points).loss


def _keeps_form(case: _Case) -> Iterator[str]:
    model, stepper = case.model, case.stepper
    two_stages = (0, 0) if stepper.layout.states else ()

    def states(p: Any, number: Any) -> Any:
        key = jax.random.key(0) if model.choose else None
        first, offered = stepper.first(p, number, key), jnp.ones(stepper.options, bool)
        columns, common = dict.fromkeys(model.columns, number), jnp.zeros(stepper.options, "int32")
        trial = Trial(jnp.int32(1), offered, jnp.int32(0), ~offered[0], columns, common)
        outcome, _ = stepper.outcome(Response(0, number, None, None, *two_stages), trial)
        return first, {
            "a later start": model.start(p, stepper.block(first, number, key)),
            "observe": model.observe(p, first, trial) if model.observe else first,
            "learn": model.learn(p, first, outcome),
            "after_trial": model.after_trial(p, first, outcome) if model.after_trial else first,
        }

    with double_precision():
        one = np.float64(1)
        first, others = jax.eval_shape(states, dict.fromkeys(model.bounds, one), one)
    if not isinstance(first, dict):
        yield "`start` must return a dict of arrays."
    first, others = jax.tree.map(lambda a: f"{a.dtype}{list(a.shape)}", (first, others))
    for name, form in others.items():
        if form != first:
            yield f"it starts as {first}, and {name} gives {form}. Keep names, shapes and types."


def _plays(case: _Case) -> Iterator[str]:
    try:
        _ = case.trials
    except InputError:
        raise
    except PrimacyError:
        yield (
            "its probabilities are not numbers, do not add up to 1, or favour an option that is "
            "not offered. Use log_softmax(preferences, offered)."
            if case.model.policy
            else "it chose an option that is not offered. `choose` must return an offered index."
        )


def _explains_itself(case: _Case) -> Iterator[str]:
    if not np.isfinite(losses := case.loss(np.arange(_POINTS), case.points)).all():
        values = case.likelihood.values_at(case.points)
        at = {name: float(value[losses.argmax()]) for name, value in values.items()}
        yield f"it is not at {at}. Work in log space, or narrow the bounds."


def _has_gradients(case: _Case) -> Iterator[str]:
    free, points = case.model.free, case.points[_INSIDE]
    if not free:
        return
    here = case.likelihood.surface(_INSIDE, points)
    for axis, parameter in enumerate(free):
        shift = np.arange(len(free)) == axis
        if np.array_equal(case.loss(_INSIDE, np.where(shift, 1 - points, points)), here.loss):
            yield f"{parameter.name} changes nothing. Use it, fix it, or remove it."
        slope = (case.loss(_INSIDE, points + _STEP * shift) - here.loss) / _STEP
        if np.isclose(here.gradient[:, axis], slope, rtol=0.01, atol=0.01).mean() < 0.9:
            yield (
                f"the gradient by {parameter.name} disagrees with finite differences. Look for a "
                "root, a power or a logarithm of 0, or a stop_gradient."
            )
    slopes = _reverse_gradients(case.likelihood, case.points)
    for parameter in free:
        if not np.isfinite(slopes[parameter.name][_INSIDE]).all():
            yield (
                f"the gradient by {parameter.name} is not finite in reverse mode. Keep both "
                "branches of every jnp.where finite, also the one that is not taken."
            )


def _reverse_gradients(likelihood: Likelihood, points: np.ndarray) -> dict[str, np.ndarray]:
    """They are computed once, so the compiler need not optimise."""
    gradient = jax.grad(lambda p: log_likelihoods(likelihood.history, p).sum())
    compiled = jax.jit(gradient, compiler_options={"xla_backend_optimization_level": 0})
    with double_precision():
        return jax.device_get(compiled(likelihood.values_at(points)))


_TRACED = " Use jax.numpy, and jnp.where in place of `if`."
_Check = Callable[[_Case], Iterator[str]]
_PLAYING: dict[str, _Check] = {
    "the state keeps its form": _keeps_form,
    "it makes valid choices throughout its bounds": _plays,
}
_LIKELIHOOD: dict[str, _Check] = {
    "the likelihood of its own choices is finite": _explains_itself,
    "every parameter matters and has the right gradient": _has_gradients,
}
