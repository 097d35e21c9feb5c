"""Models playing a task freely."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain, cycle, islice, repeat
from typing import Any

import jax
import numpy as np
import pandas as pd

from primacy.choice.checks import check_count, check_seed
from primacy.choice.inference.fitted import Fit
from primacy.choice.models.baselines import CHANCE
from primacy.choice.models.lanes import in_groups
from primacy.choice.models.model import Model
from primacy.choice.models.stepping import Stepper, double_precision
from primacy.choice.simulation.cells import ParameterDraws, cell_of_row
from primacy.choice.simulation.inputs import model_columns, task_layout, task_rows
from primacy.choice.simulation.play import Play
from primacy.choice.simulation.players import Given, checked_parameters, fitted_to, unpack
from primacy.choice.simulation.rollout import INVALID, prepare, roll_out
from primacy.choice.simulation.rules import Rules
from primacy.choice.streams import seed_for, stream
from primacy.choice.tasks.task import Columns, Task
from primacy.choice.trials import Trials
from primacy.errors import InputError, PrimacyError


def simulate(
    model: str | Model | Fit, bandit: Task, parameters: Given = None, *, seed: int = 0
) -> Trials:
    """Let a model play a task once.

    Args:
        model: A model, or a `Fit`, whose participants then play with their own estimates. Those
            of a fit by NUTS play with one draw from the posterior, within-person effects included.
        bandit: A `Bandit`, or any other `Task`.
        parameters: A value by name for everyone, or a table with a row a `participant`. For values
            that change within a person, give several rows, and a column of the task's design
            (such as `block` or `condition`) that says which trials each is for.
        seed: With a participant's name, it fixes all that happens to that participant.

    >>> from primacy.choice import Bandit, draw_problems
    >>> bandit = Bandit.from_problems(draw_problems(3), participants=2, trials=10)
    >>> simulate("q-learning", bandit, {"learning_rate": 0.3, "inverse_temperature": 2})
    Trials(2 participants, 6 blocks, 60 choices, 0 missed, options ('safe', 'risky'))
    """
    return next(replicate(model, bandit, parameters, simulations=1, seed=seed)).to_trials()


def replicate(
    model: str | Model | Fit,
    bandit: Task,
    parameters: Given = None,
    *,
    simulations: int,
    seed: int = 0,
) -> Iterator[Play]:
    """Repeat an experiment, yielding each run as arrays, so that it can be reduced and dropped.

    The first run is that of `simulate`. One seed gives the same random numbers whatever the model,
    its parameters and the payoffs, so differences between conditions have little noise. A replay
    of trials, or of fits to them, never shares numbers with a simulation that made those trials.
    With a fit by NUTS, each run takes another draw from the posterior, of at most 1,000.

    >>> from primacy.choice import Bandit, draw_problems
    >>> bandit = Bandit.from_problems(draw_problems(3), participants=50)
    >>> plays = replicate("chance", bandit, simulations=10)
    >>> round(float(np.mean([play.choices.mean() for play in plays])), 2)
    0.5
    """
    check_count("simulations", simulations, 1, 10**9)
    check_seed(seed)
    if not isinstance(bandit, Task):
        raise InputError(f"Expected a Task, got {type(bandit).__name__}. For trials, use task_of.")
    digests = bandit.fingerprints or fitted_to(model, parameters)
    model, parameters = unpack(model, parameters)
    task = bandit.for_models([model])
    task.check_playable()
    stepper = Stepper.of(model, task_layout(task))
    tables = parameter_tables(model, task, parameters, seed)
    first = next(tables)
    columns = [str(name) for name in first if name not in model.bounds]
    task = task.keeping(parameters.cells if isinstance(parameters, ParameterDraws) else columns)
    task.check_playable()
    cells = cell_of_row(first, task.design, columns) if columns else None
    streams = [_stream(seed, name, digests) for name in task.participants]
    return _plays(model, stepper, task, islice(chain([first], tables), simulations), cells, streams)


def parameter_tables(model: Model, task: Task, given: Given, seed: int) -> Iterator[pd.DataFrame]:
    """For one repetition after another, the table of `checked_parameters`."""
    checked = partial(
        checked_parameters, model, task, sample=partial(_payoffs_by_participant, task)
    )
    if not isinstance(given, ParameterDraws):
        return repeat(checked(given))
    given.check_suits(task)
    order = stream(seed, "posterior draws").permutation(given.count)
    return (checked(given.table(draw)) for draw in cycle(order))


def sample_payoffs(task: Task) -> np.ndarray:
    """The payoffs that random play meets, forgone ones included. They show the task's scale."""
    return np.concatenate(_payoffs_by_participant(task))


def _payoffs_by_participant(task: Task) -> list[np.ndarray]:
    play = next(replicate(CHANCE, task, simulations=1, seed=seed_for(0, "sample of payoffs")))
    at_stake = play.columns.get("offered", task.offered) & ~np.isnan(play.rewards)[:, None]
    payoffs = np.column_stack([play.rewards, np.where(at_stake, play.payoffs, np.nan)])
    parts = np.split(payoffs, task.spans[0][1:])
    return [part[np.isfinite(part)] if np.isfinite(part).any() else np.zeros(1) for part in parts]


def _stream(seed: int, participant: str, digests: Mapping[str, bytes]) -> np.random.Generator:
    if participant in digests:
        return stream(seed, "replay", participant, digests[participant])
    digest = hashlib.sha256(participant.encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest[:16])])


def _plays(
    model: Model,
    stepper: Stepper,
    task: Task,
    tables: Iterator[pd.DataFrame],
    cells: np.ndarray | None,
    streams: list[np.random.Generator],
) -> Iterator[Play]:
    """Each of `tables` has a row a participant, unless `cells` gives its row for every trial."""
    first_row, lengths = task.spans
    rules, rows, longest = Rules.of(task), task_rows(task), int(lengths.max())
    played = np.arange(longest) < lengths[:, None]
    with double_precision():
        own = model_columns(model, task, rows)
        rows, own, settings = jax.device_put((rows, own, task.settings))

    def play_group(
        names: list[str], values: Columns, inputs: Any, lanes: np.ndarray
    ) -> list[np.ndarray]:
        p = {name: value[lanes] for name, value in values.items()}
        with double_precision():
            made = roll_out(stepper, rules, longest, p, settings, inputs, first_row[lanes])
        names[:] = made
        return [np.moveaxis(np.asarray(each), -1, 0) for each in made.values()]

    for table in tables:
        values, by_row = {name: table[name].to_numpy() for name in model.bounds}, {}
        if cells is not None:
            values, by_row = {}, {name: each[cells] for name, each in values.items()}
        uniform = np.empty((len(task.design), sum(rules.needs.values())))
        for each, part in zip(streams, np.split(uniform, first_row[1:]), strict=True):
            each.random(out=part)
        with double_precision():
            random, presented = prepare(rules, settings, rows, uniform)
        names: list[str] = []
        inputs = by_row, rows | presented, own, random
        made = in_groups(partial(play_group, names, values, inputs), lengths)
        columns = {name: np.asarray(each) for name, each in presented.items()}
        columns |= {name: each[played] for name, each in zip(names, made, strict=True)}
        _check_choices(model, task, columns)
        payoffs = columns.pop("payoff", rows.get("payoff", np.nan))
        yield Play(
            bandit=task,
            choices=columns.pop("choice").astype(int),
            payoffs=np.broadcast_to(np.asarray(payoffs, float), task.shown.shape),
            columns=columns,
        )


def _check_choices(model: Model, task: Task, columns: Columns) -> None:
    invalid = (columns["choice"] == INVALID) | (columns.get("second_choice") == INVALID)
    if invalid.any():
        raise PrimacyError(
            f"{model.name} made no valid choice for participant "
            f"{task.design['participant'].iloc[invalid.argmax()]}. Check its parameters, and the "
            "model with check_model."
        )
