"""Task names, such as `dmc:cheetah-run`, and the simulators behind them."""

from types import ModuleType

from primacy.deep.environments.atari_scores import RANDOM_AND_HUMAN
from primacy.deep.environments.environment import Environment
from primacy.errors import InputError


def check_task(task: str) -> None:
    """Refuse a task that does not exist, or whose simulator is not installed."""
    suite, name = _split(task)
    suite.check(name)


def make_environment(task: str, action_repeat: int) -> Environment:
    suite, name = _split(task)
    return suite.make(name, action_repeat)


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


def _split(task: str) -> tuple[ModuleType, str]:
    """Each suite's module has `check(name)`, and `make(name, action_repeat)`."""
    from primacy.deep.environments import atari, control, gym  # Gymnasium is slow to load.

    suites = {"dmc": control, "atari": atari, "gym": gym}
    suite, _, name = str(task).partition(":")
    if suite not in suites or not name:
        raise InputError(
            f"Unknown task {task!r}. A task starts with its suite ({', '.join(suites)}), "
            "as in dmc:cheetah-run, atari:Pong or gym:Pendulum-v1."
        )
    return suites[suite], name
