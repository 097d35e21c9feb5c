"""Running a list of checks, and the short run on which they are made."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax

from primacy.deep.settings.components import agent_class
from primacy.deep.settings.configure import configure
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError

# A check yields what is wrong, if anything.
Check = Callable[[Any], Iterator[str]]


def short_run(agent: Any, task: str | None, preset: str, overrides: Mapping[str, Any]) -> Settings:
    task = task or ("gym:CartPole-v1" if agent_class(agent)[1].discrete else "gym:Pendulum-v1")
    repeat = configure(agent, task, preset, **overrides).action_repeat
    steps = {"steps": 300, "warmup_steps": 50, "eval_every": 150}
    short = {name: count * repeat for name, count in steps.items()}
    sizes = {"batch_size": 8, "eval_episodes": 0, "replay_ratio": 2}
    return configure(agent, task, preset, **short | sizes | dict(overrides))


def run_checks(who: str, checks: Mapping[str, Check], subject: Any) -> list[str]:
    for name, check in checks.items():
        try:
            fault = next(check(subject), None)
        except Exception as error:
            raise InputError(
                f"{who} fails the check that {name}: it raised {type(error).__name__}: "
                f"{str(error).partition(chr(10))[0]}{_hint(error)}"
            ) from error
        if fault:
            raise InputError(f"{who} fails the check that {name}: {fault}")
    return list(checks)


def _hint(error: Exception) -> str:
    if isinstance(error, jax.errors.JAXTypeError):
        return " Its functions are compiled, so use jax.numpy and jnp.where, not NumPy and `if`."
    if "deleted" in str(error):
        return " Training reuses the state's arrays: copy them with jax.tree.map(jnp.copy, ...)."
    return ""
