"""`check_model`: does a user's model keep the promises that fitting and simulation rely on?"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.choice.inference.fitting import likelihood_of
from primacy.choice.models.catalogue import get_model
from primacy.choice.models.model import Block, Model, Outcome, Trial
from primacy.choice.models.stepping import Layout, Stepper, double_precision
from primacy.choice.simulation.playing import simulate
from primacy.choice.tasks.bandit import Bandit
from primacy.errors import InputError, PrimacyError

_TRIALS, _POINTS = 12, 64


def check_model(model: str | Model, *, options: int = 3) -> list[str]:
    """Try a model on a small design, and return the checks that it passed.

    The design has changing offers, misses and several blocks. An `InputError` names the first
    check that fails, and what to do about it.

    >>> check_model("chance")[0]
    'the state keeps its form'
    """
    model = get_model(model)
    bandit = _design(Stepper.of(model, Layout(("",) * options, _TRIALS)).options)
    model = model.on(1, options)
    checks = _PLAYING | _LIKELIHOOD if model.policy else _PLAYING
    for name, check in checks.items():
        try:
            fault = next(check(model, bandit), None)
        except Exception as error:
            hint = _TRACED if isinstance(error, jax.errors.JAXTypeError) else ""
            raise InputError(
                f"{model.name} fails the check that {name}: it raised {type(error).__name__}: "
                f"{str(error).partition(chr(10))[0]}{hint}"
            ) from error
        if fault:
            raise InputError(f"{model.name} fails the check that {name}: {fault}")
    return list(checks)


def _design(options: int) -> Bandit:
    outcomes = pd.DataFrame(
        product(range(3), range(options), (-1, 0, 1)), columns=["problem", "option", "payoff"]
    )
    if options > 2:
        outcomes = outcomes[(outcomes["problem"] != 1) | (outcomes["option"] > 0)]
    bandit = Bandit.from_problems(outcomes, participants=_POINTS, trials=_TRIALS)
    return replace(bandit, missed=np.arange(len(bandit.design)) % 17 == 16)


def _points(model: Model) -> np.ndarray:
    """Positions: the corners of the range first, then points inside it."""
    points = np.random.default_rng(0).uniform(0.05, 0.95, (_POINTS, len(model.free)))
    corners = list(islice(product((0, 1), repeat=len(model.free)), _POINTS // 2))
    points[: len(corners)] = corners
    return points


def _simulate(model: Model, bandit: Bandit) -> Any:
    values = {p.name: p.value_at(x) for p, x in zip(model.free, _points(model).T, strict=True)}
    return simulate(model, bandit, pd.DataFrame(values, index=bandit.participants))


def _keeps_form(model: Model, bandit: Bandit) -> Iterator[str]:
    options = len(bandit.options)
    stepper = Stepper.of(model, Layout(bandit.options, _TRIALS))
    flags, payoffs = jnp.arange(options) == 0, np.zeros(options)

    def states(p: Any, reward: Any) -> Any:
        key = jax.random.key(0) if model.choose else None
        first = stepper.first(p, reward, key)
        later = model.start(p, Block(options, _TRIALS, first, reward, key))
        return (
            first,
            model.learn(p, first, Outcome(flags, reward, flags, payoffs + reward, Trial(1, flags))),
            later,
        )

    with double_precision():
        first, *others = jax.eval_shape(
            states, dict.fromkeys(model.bounds, np.float64(1)), np.float64(1)
        )
    if not isinstance(first, dict):
        yield "`start` must return a dict of arrays."
    forms = [jax.tree.map(lambda a: f"{a.dtype}{list(a.shape)}", each) for each in (first, *others)]
    for name, form in zip(("learn", "a later start"), forms[1:], strict=True):
        if form != forms[0]:
            yield f"it starts as {forms[0]}, and {name} gives {form}. Keep names, shapes and types."


def _plays(model: Model, bandit: Bandit) -> Iterator[str]:
    try:
        _simulate(model, bandit)
    except InputError:
        raise
    except PrimacyError:
        yield (
            "its probabilities are not numbers, do not add up to 1, or favour an option that is "
            "not offered. Use log_softmax(preferences, offered)."
            if model.policy
            else "it chose an option that is not offered. `choose` must return an offered index."
        )


def _explains_itself(model: Model, bandit: Bandit) -> Iterator[str]:
    likelihood, points = likelihood_of(_simulate(model, bandit), model), _points(model)
    if not np.isfinite(losses := likelihood.loss(np.arange(_POINTS), points)).all():
        at = {
            name: float(value[losses.argmax()])
            for name, value in likelihood.values_at(points).items()
        }
        yield f"it is not at {at}. Work in log space, or narrow the bounds."


def _has_gradients(model: Model, bandit: Bandit) -> Iterator[str]:
    likelihood = likelihood_of(_simulate(model, bandit), model)
    people, points = np.arange(_POINTS // 2, _POINTS), _points(model)[_POINTS // 2 :]
    here = likelihood.loss(people, points)
    for axis, parameter in enumerate(model.free):
        shift = np.arange(len(model.free)) == axis
        if np.array_equal(likelihood.loss(people, np.where(shift, 1 - points, points)), here):
            yield f"{parameter.name} changes nothing. Use it, fix it, or remove it."
        slope = (likelihood.loss(people, points + 1e-7 * shift) - here) / 1e-7
        gradient = likelihood.surface(people, points).gradient[:, axis]
        if np.isclose(gradient, slope, rtol=0.01, atol=0.01).mean() < 0.9:
            yield (
                f"the gradient by {parameter.name} disagrees with finite differences. Look for a "
                "root, a power or a logarithm of 0, or a stop_gradient."
            )


_TRACED = " Use jax.numpy, and jnp.where in place of `if`."
_Check = Callable[[Model, Bandit], Iterator[str]]
_PLAYING: dict[str, _Check] = {
    "the state keeps its form": _keeps_form,
    "it makes valid choices throughout its bounds": _plays,
}
_LIKELIHOOD: dict[str, _Check] = {
    "the likelihood of its own choices is finite": _explains_itself,
    "every parameter matters and has the right gradient": _has_gradients,
}
