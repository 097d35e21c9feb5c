"""A task's design as the arrays that the compiled loop reads."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd

from primacy.choice.models.columns import read_columns
from primacy.choice.models.model import Model
from primacy.choice.models.stepping import Layout, by_option
from primacy.choice.models.structure import layout_of
from primacy.choice.simulation.rules import Rules
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.trials import Trials, as_labels
from primacy.errors import InputError, unknown_name

# Columns of the people's that must not be taken for the loop's own.
_RESERVED = ["imposed", "feedback", "shown", "offered", "payoff", "common", "mean_payoff"]


def task_rows(task: Task) -> Columns:
    """Every `row`. What is the same on all is left out, so that the compiler can drop it."""
    design = task.design.drop(columns=[*task.withheld, *_RESERVED], errors="ignore")
    rows = {str(k): each.to_numpy() for k, each in design.select_dtypes(["number", "bool"]).items()}
    for name, labels in {"better": task.options, **task.labels}.items():
        if name in design:
            rows[name] = pd.Index(labels).get_indexer(pd.Index(as_labels(design[name])))
    for name in "payoff", "probability":
        if (values := by_option(design, name, task.options, np.nan)) is not None:
            rows[name] = values
    if not (offered := task.offered).all():
        rows["offered"] = offered
    rows["new_block"] = rows["trial"] == 1
    rows["new_block"][task.spans[0]] = False
    return rows | task.arrays


def model_columns(model: Model, task: Task, rows: Columns) -> Columns:
    """The model's own columns, less those that the task makes as it goes."""
    if not model.columns:
        return {}
    made, listed = _made(task, rows), []
    for entry in model.columns:
        name, _, label = entry.partition("=")
        if name not in made:
            listed.append(entry)
        elif made[name].shape:
            raise InputError(f"{model.name} reads {name!r}, so the task must make it one number.")
        elif label and label not in task.labels.get(name, ()):
            raise unknown_name(f"label of {name}", label, task.labels.get(name, ()))
    # `read_columns` lets the columns of a trial without a choice be empty.
    frame = task.design.assign(choice=np.where(task.missed, np.nan, 0))
    return read_columns(replace(model, columns=listed), frame, task.covariates)


def task_layout(task: Task) -> Layout:
    """The layout that a fit will find in the simulated trials."""
    labels, design, offered = task.labels, task.design, task.offered
    layout = Layout(
        task.options,
        int(design["trial"].max()),
        tuple(labels.get("context", ())),
        len(labels.get("state", ())) if "second_choice" in labels else 0,
        len(labels.get("second_choice", ())),
    )
    if "context" not in design or offered.all():
        return layout
    taught = ~task.missed & task.schedule.get("feedback", True)
    any_play = design.assign(
        choice=np.array(task.options)[offered.argmax(axis=1)], reward=np.where(taught, 0, np.nan)
    )
    return replace(layout, recombined=layout_of(Trials(any_play, options=task.options)).recombined)


def _made(task: Task, rows: Columns) -> Columns:
    """The shapes of the columns that `present` and `respond` return."""

    def play(settings: Any, row: Columns, random: jax.Array, choice: jax.Array) -> Columns:
        state = rules.started(settings, row, random[: task.draws])
        made = rules.presented(settings, state, row, random[: task.draws])
        for stage in range(1, rules.stages + 1) if task.respond else ():
            made |= rules.answered(settings, state, row | made, choice, random, stage)[1]
        return made

    rules, first = Rules.of(task), {name: each[0] for name, each in rows.items()}
    return jax.eval_shape(play, task.settings, first, np.zeros(task.draws * rules.stages), 0)
