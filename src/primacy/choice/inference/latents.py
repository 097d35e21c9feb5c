"""What a fitted model holds and expects on each trial."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.choice.hierarchy.draws import Draws
from primacy.choice.inference.fitted import Fit
from primacy.choice.inference.history import History, Rows, follow
from primacy.choice.models.lanes import across_lanes, in_groups
from primacy.choice.models.stepping import Layout, Stepper, double_precision, pick
from primacy.progress import progress

_POSTERIOR_DRAWS = 200
_SINGULAR = {
    plural: plural.removesuffix("s")
    for plural in ("values", "counts", "second_values", "second_counts", "model_based_values")
}


def latent_variables(fitted: Fit) -> pd.DataFrame:
    """Values, prediction errors and probabilities by trial, under the input rows' index.

    Beside `participant`, `block`, `trial`, `choice` and `reward`, the columns are
    `probability_LABEL` for each option, `choice_probability`, and each entry of the model's
    state that is one number or one an option, such as `value_LABEL`. All are as they stood
    before the choice. `prediction_error` is the reward minus the chosen option's value, or
    the model's own `prediction_error`, where it learns from something else. With two stages there
    are also `second_choice_probability` and `second_value_STATE_OPTION`.

    For a fit by NUTS, each is its mean over 200 evenly spaced draws from the posterior.

    Rows are sorted by that index. If it has repeats, they stay in playing order.
    """
    latents = in_playing_order(fitted)
    return latents.sort_index() if latents.index.is_unique else latents


def in_playing_order(fitted: Fit) -> pd.DataFrame:
    """`latent_variables`, row for row as in `fitted.trials.frame`."""
    trials, entries = fitted.trials, _entries(fitted)
    choice = trials.choice_codes

    def chosen(numbers: np.ndarray) -> np.ndarray:
        return np.where(choice >= 0, numbers[np.arange(len(choice)), choice], np.nan)

    columns = {"choice_probability": chosen(entries["probability"])}
    if "prediction_error" in entries:
        columns["prediction_error"] = entries.pop("prediction_error")
    elif "values" in entries and entries["values"].ndim == 2:
        columns["prediction_error"] = trials.frame["reward"].to_numpy() - chosen(entries["values"])
    second_labels = [f"{a}_{b}" for a in trials.states for b in trials.second_options]
    for name, numbers in entries.items():
        stem = _SINGULAR.get(name, name)
        labels = second_labels if _is_second(name, len(trials.states)) else trials.options
        names = [f"{stem}_{label}" for label in labels] if numbers.ndim == 2 else [name]
        columns |= dict(zip(names, numbers.reshape(len(choice), -1).T, strict=True))
    known = trials.frame[["participant", "block", "trial", "choice", "reward"]]
    return known.assign(**{f"state_{k}" if k in known else k: v for k, v in columns.items()})


def _entries(fitted: Fit) -> dict[str, np.ndarray]:
    """The probabilities and the state, by row. They are missing for a failed participant."""
    history = History.of(fitted.trials, fitted.model)
    if fitted.posterior is None:
        values = {name: fitted.table[name].to_numpy() for name in fitted.model.bounds}
        entries = _entries_at(history, values, np.arange(len(fitted.table)).repeat(history.lengths))
    else:
        entries = _posterior_means(history, fitted.posterior)
    failed = (fitted.table["failure"] != "").to_numpy().repeat(history.lengths)
    for each in entries.values():
        each[failed] = np.nan
    return {"probability": entries.pop("probability")} | entries


def _posterior_means(history: History, posterior: Draws) -> dict[str, np.ndarray]:
    count = min(int(np.prod(posterior.shape)), _POSTERIOR_DRAWS)
    values = posterior.values(count)
    sums: dict[str, Any] = {}
    with progress("Latent variables", count) as advance:
        for draw in range(count):
            p = {name: each[draw] for name, each in values.items()}
            for name, each in _entries_at(history, p, posterior.design.cell_of_row).items():
                sums[name] = sums.get(name, 0) + each
            advance(1)
    return {name: each / count for name, each in sums.items()}


def _entries_at(
    history: History, values: Mapping[str, np.ndarray], cell_of_row: np.ndarray
) -> dict[str, np.ndarray]:
    stepper, longest = history.stepper, int(history.lengths.max())
    p = {name: each[cell_of_row[history.order]] for name, each in values.items()}
    names: list[str] = []
    with double_precision():
        inputs = jax.device_put((p, history.rows))

    def follow_group(lanes: np.ndarray) -> list[np.ndarray]:
        with double_precision():
            entries = _follow(stepper, longest, inputs, history.first_row[lanes])
        names[:] = entries
        return [np.moveaxis(np.asarray(each, float), -1, 0) for each in entries.values()]

    by_participant = in_groups(follow_group, history.lengths)
    played = np.arange(longest) < history.lengths[:, None]
    by_row = [history.in_playing_order(each[played]) for each in by_participant]
    return dict(zip(names, by_row, strict=True))


def _is_second(name: str, states: int) -> bool:
    return states > 0 and name.startswith("second_")


def _is_kept(layout: Layout, name: str, entry: Any) -> bool:
    """Whether an entry of the state is one number, or one for each option of its stage."""
    second = _is_second(name, layout.states)
    options = layout.states * layout.second_options if second else len(layout.options)
    return getattr(entry, "shape", None) in ((), (options,))


@partial(jax.jit, static_argnums=(0, 1))
def _follow(stepper: Stepper, length: int, inputs: tuple[Any, Rows], first: Any) -> Any:
    """`inputs` has the parameters and the trial on every row."""

    def trial(state: Any, p: Any, row: Rows) -> Any:
        step = follow(stepper, p, state, row)
        kept = {name: x for name, x in step.before.items() if _is_kept(stepper.layout, name, x)}
        if stepper.model.prediction_error:
            outcome, teaches = stepper.outcome(step.response, step.trial)
            error = stepper.model.prediction_error(p, step.before, outcome)
            kept["prediction_error"] = jnp.where(teaches, error, jnp.nan)
        if step.second_log_policy is not None:
            second = jnp.exp(pick(step.second_log_policy, row.second_choice))
            kept["second_choice_probability"] = jnp.where(row.second_choice >= 0, second, jnp.nan)
        return step.after, kept | {"probability": jnp.exp(step.log_policy)}

    def inputs_at(t: Any) -> Any:
        return jax.tree.map(lambda a: a.at[first + t].get(mode="clip").T, inputs)

    def step(state: Any, t: Any) -> Any:
        return across_lanes(trial)(state, *inputs_at(t))

    state = across_lanes(lambda p, _: stepper.first(p))(inputs_at(0)[0], first)
    return jax.lax.scan(step, state, np.arange(length))[1]
