"""Tasks by name, and the task that gave a table of trials."""

from dataclasses import replace
from typing import Any

import pandas as pd
from pydantic import ValidationError

from primacy.choice.checks import check_seed
from primacy.choice.tasks.bandit import Bandit
from primacy.choice.tasks.design import Participants
from primacy.choice.tasks.drifting import Drifting
from primacy.choice.tasks.go_no_go import GoNoGo
from primacy.choice.tasks.iowa import Iowa
from primacy.choice.tasks.pairs import Pairs
from primacy.choice.tasks.paradigm import Paradigm
from primacy.choice.tasks.reversal import Reversal
from primacy.choice.tasks.task import Task
from primacy.choice.tasks.two_step import TwoStep
from primacy.choice.trials import Trials
from primacy.errors import InputError, unknown_name

# Trials that name no task are of the first kind that they show.
PARADIGMS: dict[str, type[Paradigm]] = {
    each.name: each for each in (TwoStep, Iowa, GoNoGo, Drifting, Reversal, Pairs)
}


def get_task(name: str, *, participants: Participants = 20, seed: int = 0, **settings: Any) -> Task:
    """A new experiment: reversal, pairs, go-no-go, two-step, iowa or drifting.

    Args:
        participants: How many there are, or their names.
        seed: It fixes what is settled beforehand, such as each participant's order of cues.
        settings: The task's own, which the manual's reference on tasks lists.

    >>> get_task("reversal", participants=5, trials=80, criterion=8)
    Task('reversal', 5 participants, 400 trials, options ('A', 'B'))
    """
    return plan_task(name, participants, seed, settings)


def plan_task(name: str, participants: Participants, seed: int, settings: dict[str, Any]) -> Task:
    """`get_task`, whose settings may be the text that a user typed."""
    check_seed(seed)
    if name == Bandit.name:
        raise InputError("A bandit needs a table of problems. Use Bandit.from_problems.")
    if name not in PARADIGMS:
        raise unknown_name("task", name, [Bandit.name, *PARADIGMS])
    paradigm = PARADIGMS[name]
    if unknown := settings.keys() - paradigm.model_fields.keys():
        raise unknown_name(f"{name} setting", min(unknown), paradigm.model_fields)
    try:
        checked = paradigm(**settings)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        what = f"{first['loc'][0]}={first['input']}" if first["loc"] else "these settings"
        raise InputError(f"The {name} task cannot take {what}: {reason.lower()}.") from None
    task, used = checked.plan(participants, seed), checked.model_dump(exclude_none=True)
    listed = ", ".join(f"{setting}={value}" for setting, value in used.items())
    description = f"The task is {name}, with {listed}. {task.payoff_description}"
    return replace(task, payoff_description=description)


def task_of(trials: Trials, *, problems: pd.DataFrame | None = None) -> Task:
    """The experiment that gave `trials`, as the task that they name or else plainly show.

    It has their participants, contexts, offers, forced choices, feedback and misses. Its
    `payoff_description` says where the payoffs come from, and its `doubt` what speaks against them.

    Trials that name no task are the first that they show of two-step, iowa, go-no-go, drifting,
    reversal and pairs, and otherwise a bandit. Payoffs come from the first of these that there is:

    1. A table of `problems`, or the tournament's own.
    2. The columns of `--payoffs` or `--forgone`, which are paid exactly.
    3. Those of `--probabilities`: the chances of the higher of the two rewards that were seen.
    4. That of `--better`: the rewards of the better and the worse option are redrawn.
    5. The rewards alone, redrawn from the widest pool that fits: the same problem and context; then
       also the same condition, or another label of whole blocks; then each block alone; then up to
       eight versions of a schedule, found by clustering at most 3,000 blocks. The first two are
       also tried trial by trial, and the last only so, for changes that people shared.

    Under the true schedule, nothing earlier foretells how far a reward falls from its scheduled
    mean. So a schedule gets a `doubt` if that option's last reward, its last four, or how long it
    has been chosen explains 3% of the variance in rewards, with p < 0.001. With p < 0.02, the
    report states the misfit. Any column that a model reads is checked likewise. A reversal or
    drifting task also gets a doubt if nothing changes in its estimate.

    Args:
        problems: A table of the true payoffs, as for `Bandit.from_trials`.

    >>> from primacy.choice import simulate
    >>> played = simulate("chance", get_task("iowa", participants=5))
    >>> task_of(Trials(played.frame))
    Task('iowa', 5 participants, 500 trials, options ('A', 'B', 'C', 'D'))
    """
    paradigm = paradigm_of(trials)
    if problems is not None:
        bandit = Bandit.from_trials(trials, problems=problems)
        return paradigm.named(bandit) if paradigm else bandit
    task = paradigm.replay(trials) if paradigm else Bandit.from_trials(trials)
    if trials.task in (None, Bandit.name, *PARADIGMS):
        return task
    own = (
        f"These trials come from the task {trials.task!r}, whose rules they do not hold. To "
        "simulate it, pass that Task as bandit=."
    )
    return replace(task, doubt=own)


def paradigm_of(trials: Trials) -> type[Paradigm] | None:
    """The kind of task that `trials` name or show; None for a bandit. It estimates nothing."""
    if trials.task in PARADIGMS and not trials.states:
        return PARADIGMS[trials.task]
    if trials.task == Bandit.name and not trials.states:
        return None
    return next((each for each in PARADIGMS.values() if each.is_shown_by(trials)), None)
