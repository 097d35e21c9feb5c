"""Task names, such as `dmc:cheetah-run`, and the simulators behind them."""

from collections.abc import Sequence
from types import ModuleType

from primacy.deep.environments.arguments import arguments
from primacy.deep.environments.atari_scores import RANDOM_AND_HUMAN
from primacy.deep.environments.environment import Environment
from primacy.errors import InputError


def check_task(task: str) -> None:
    """Refuse a task that does not exist, or whose simulator is not installed."""
    _suite_of(task).check(task)


def make_environment(
    task: str, action_repeat: int, kwargs: Sequence[str] = (), wrappers: Sequence[str] = ()
) -> Environment:
    """A new simulator, which the caller closes."""
    return _suite_of(task).make(task, action_repeat, arguments(kwargs), wrappers)


def default_arguments(task: str) -> dict[str, object]:
    """Those of a user's factory. They are stored, so that an edit to one is noticed."""
    return _suite_of(task).defaults(task)


def episode_steps(task: str) -> int:
    """The time limit of a registered Gymnasium task. Any other counts as the control suite's."""
    from primacy.deep.environments.gym_loading import registered_limit

    return (task.startswith("gym:") and registered_limit(task)) or 1_000


def scores(task: str, mean_return: float) -> dict[str, float]:
    """The columns of `evaluations.csv` for this task.

    >>> scores("atari:Freeway", 14.8)
    {'return': 14.8, 'human_normalized': 0.5}
    """
    suite, _, name = task.partition(":")
    if suite != "atari" or name not in RANDOM_AND_HUMAN:
        return {"return": mean_return}
    random, human = RANDOM_AND_HUMAN[name]
    return {"return": mean_return, "human_normalized": (mean_return - random) / (human - random)}


def _suite_of(task: str) -> ModuleType:
    from primacy.deep.environments import atari, control, gym  # Gymnasium is slow to load.

    suite, _, name = str(task).partition(":")
    if not name:
        raise InputError(
            f"Unknown task {task!r}. A task starts with its suite, as in dmc:cheetah-run, "
            "atari:Pong or gym:Pendulum-v1, or names your factory as module:name."
        )
    return {"dmc": control, "atari": atari}.get(suite, gym)
