"""The small task on which `check_model` tries a model. It has a little of everything."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from primacy.choice.models.model import Model
from primacy.choice.models.stepping import Layout, Stepper, double_precision
from primacy.choice.tasks.design import make_design
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.trials import natural_order
from primacy.errors import InputError

PARTICIPANTS = 64
_TRIALS, _BLOCKS, _PAYOFFS = 16, 3, (-1, -0.5, 0, 0.5, 1)


def stepper_for(model: Model, options: int | None) -> Stepper:
    """The model on three options, or two if it refuses three, and on as many stages as it has."""
    stages = (2, 2) if model.second_policy else (0, 0)
    contexts = natural_order(_labels(model).get("context", ["1", "2"]))

    def on(count: int) -> Stepper:
        return Stepper.of(model, Layout(tuple(map(str, range(count))), _TRIALS, contexts, *stages))

    if options is not None:
        return on(options)
    return on(3) if can_start(model, on(3), mean_payoff=0.0) else on(2)


def can_start(model: Model, stepper: Stepper, mean_payoff: float | None) -> bool:
    """Whether the model accepts this design. Other faults are left for the checks to name."""
    key = jax.random.key(0) if model.choose else None
    try:
        with double_precision():
            jax.eval_shape(stepper.first, dict.fromkeys(model.bounds, 1.0), mean_payoff, key)
    except Exception as error:
        return not isinstance(error, InputError)
    return True


def task_for(stepper: Stepper) -> Task:
    """Contexts, changing offers, misses, hidden and forgone payoffs, and the model's columns."""
    layout, random = stepper.layout, np.random.default_rng(0)
    design = make_design(participants=PARTICIPANTS, trials=_TRIALS, blocks=_BLOCKS)
    rows, shape = np.arange(len(design)), (len(design), stepper.options)
    for name, labels in (_labels(stepper.model) | {"context": list(layout.contexts)}).items():
        design[name] = design.get(name, random.choice(labels, len(rows)))
    for name in stepper.model.columns:
        if "=" not in name and name not in design:
            design[name] = random.uniform(0.1, 1, len(rows))
    offered = np.ones(shape, bool)
    if stepper.options > 2:
        offered[:, 0] = design["offered_0"] = design["block"] != "2"
    schedule = {
        "payoff": random.choice(_PAYOFFS, shape),
        "mean_payoff": np.zeros(len(rows)),
        "feedback": rows % 13 != 12,
    }
    common: dict[str, Any] = {"missed": rows % 17 == 16, "schedule": schedule}
    if not layout.states:
        shown = offered & (rows % 5 == 4)[:, None]
        return Task("check", design=design, options=layout.options, shown=shown, **common)
    schedule["common"] = np.broadcast_to(np.arange(stepper.options, dtype=np.int32) % 2, shape)
    schedule["second_missed"] = rows % 19 == 18
    stages = {"state": ("A", "B"), "second_choice": ("1", "2")}
    return Task(
        "check", design=design, options=layout.options, respond=_two_stages, labels=stages, **common
    )


def _labels(model: Model) -> dict[str, list[str]]:
    """For each column that is read by label, those labels and one more."""
    found: dict[str, list[str]] = {}
    for name, _, label in (entry.partition("=") for entry in model.columns if "=" in entry):
        found.setdefault(name, ["(other)"]).append(label)
    return found


def _two_stages(
    settings: None, state: None, trial: Columns, choice: Any, random: Any
) -> tuple[None, Columns]:
    if trial["stage"] == 1:
        return state, {"state": (trial["common"][choice] + (random[0] > 0.7)) % 2}
    return state, {"reward": jnp.array(_PAYOFFS)[(random[0] * len(_PAYOFFS)).astype(int)]}
