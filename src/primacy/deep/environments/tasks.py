"""Task names, such as `dmc:cheetah-run`, and the simulators behind them."""

import importlib
from types import ModuleType

from primacy.deep.environments.environment import Environment
from primacy.errors import InputError

# Each suite's module has `check(name)`, and `make(name, action_repeat)`.
SUITES = {"dmc": "control", "gym": "gym"}


def check_task(task: str) -> None:
    """Refuse a task that does not exist, or whose simulator is not installed."""
    suite, name = _split(task)
    suite.check(name)


def make_environment(task: str, action_repeat: int) -> Environment:
    suite, name = _split(task)
    return suite.make(name, action_repeat)


def scores(task: str, mean_return: float) -> dict[str, float]:
    """The columns of `evaluations.csv` for this task."""
    return {"return": mean_return}


def _split(task: str) -> tuple[ModuleType, str]:
    suite, _, name = str(task).partition(":")
    if suite not in SUITES or not name:
        raise InputError(
            f"Unknown task {task!r}. A task starts with its suite ({', '.join(SUITES)}), "
            "as in dmc:cheetah-run or gym:Pendulum-v1."
        )
    return importlib.import_module(f"primacy.deep.environments.{SUITES[suite]}"), name
