"""Feeding a learner the same outcomes in different orders, so that sampling can play no part."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.choice.models.catalogue import get_model
from primacy.choice.models.stepping import Layout, Response, Stepper, double_precision

STAKE = 5.0
_SAFE, _RISKY = 0, 1
_NORMAL_QUANTILE = 1.96


def order_weights(
    model: str, parameters: Mapping[str, float], outcomes: int, orders: int
) -> pd.DataFrame:
    """The `weight` of each risky `outcome` in the final value, less the mean of all weights.

    The options are forced in turn. The safe one pays 0, and the risky one wins the stake as often
    as it loses it, in a random order. For a learner that ignores order, every weight is 0.
    """
    signs = np.tile(np.repeat([1.0, -1.0], outcomes // 2), (orders, 1))
    payoffs = STAKE * np.random.default_rng(0).permuted(signs, axis=1)
    found = get_model(model)
    values = {name: np.float64(value) for name, value in {**found.fixed, **parameters}.items()}
    with double_precision():
        keys = jax.random.split(jax.random.key(0), orders)
        stepper = Stepper.of(found, Layout(("safe", "risky"), 2 * outcomes))
        finals = np.asarray(_feed(stepper, values, payoffs, keys))
    # Every row has the same sum, so the shortest solution is the one whose weights sum to 0.
    design, finals = payoffs - payoffs.mean(axis=0), finals - finals.mean()
    solver = np.linalg.pinv(design, rcond=1e-10)
    weights = solver @ finals
    margin = _NORMAL_QUANTILE * np.sqrt(solver**2 @ (finals - design @ weights) ** 2)
    columns = {"weight": weights, "low": weights - margin, "high": weights + margin}
    return pd.DataFrame({"outcomes": outcomes, "outcome": np.arange(outcomes) + 1, **columns})


@partial(jax.jit, static_argnums=0)
@partial(jax.vmap, in_axes=(None, None, 0, 0))
def _feed(stepper: Stepper, p: Any, payoffs: jax.Array, key: jax.Array) -> jax.Array:
    """The risky option's value at the end."""

    def trial(state: Any, forced: Any) -> Any:
        return stepper.update(p, state, Response(*forced)), None

    choices = jnp.tile(jnp.array([_RISKY, _SAFE]), len(payoffs))
    paid = jnp.where(choices == _RISKY, payoffs.repeat(2), 0)
    return jax.lax.scan(trial, stepper.first(p, key=key), (choices, paid))[0]["values"][_RISKY]
