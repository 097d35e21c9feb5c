"""Making a Gymnasium environment from its id or from a user's factory, and wrapping it."""

import importlib
import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import gymnasium

from primacy.deep.environments.arguments import wrapper_call
from primacy.deep.environments.rendering import chosen_backend
from primacy.deep.lookup import load, search_current_folder
from primacy.errors import InputError, PrimacyError, import_extra, unknown_name

# A task with no time limit of its own gets this one, so that an evaluation always ends.
LONGEST_EPISODE = 100_000

Simulator = gymnasium.Env[Any, Any]


def open_simulator(task: str, kwargs: dict[str, Any], wrappers: Sequence[str]) -> Simulator:
    calls = [(_wrapper(name), given) for name, given in map(wrapper_call, wrappers)]
    with _explaining(task), chosen_backend() if "MUJOCO_GL" in os.environ else nullcontext():
        simulator = factory(task)(**kwargs)
    if not isinstance(simulator, gymnasium.Env):
        raise InputError(f"{task} must give a gymnasium.Env, not {type(simulator).__name__}.")
    try:
        with _explaining(f"the wrappers of {task}"):
            for wrapper, given in calls:
                simulator = wrapper(simulator, **given)
    except InputError:
        simulator.close()
        raise
    if any(isinstance(each, gymnasium.wrappers.TimeLimit) for each in layers(simulator)):
        return simulator
    return gymnasium.wrappers.TimeLimit(simulator, LONGEST_EPISODE)


def factory(task: str) -> Callable[..., Any]:
    if task.startswith("gym:"):
        search_current_folder()
        return partial(gymnasium.make, task.removeprefix("gym:"), disable_env_checker=True)
    try:
        return load(task, "environment")
    except InputError as error:
        raise InputError(f"{error} Other tasks start with dmc:, atari: or gym:.") from error


def check(task: str) -> None:
    """No simulator is opened, since the user may have the only one open."""
    factory(task)
    if task.startswith("gym:"):
        module, _, name = task.removeprefix("gym:").rpartition(":")
        with _explaining(task):
            importlib.import_module(module or "gymnasium")
            if not any(each.startswith(f"{name}-v") for each in gymnasium.registry):
                gymnasium.spec(name)


def registered_limit(task: str) -> int | None:
    """A name without a version stands for the newest one."""
    name = task.rpartition(":")[2]
    specs = [each for each in gymnasium.registry.values() if name in (each.id, each.name)]
    return max(specs, key=lambda each: each.version or 0).max_episode_steps if specs else None


def defaults(task: str) -> dict[str, Any]:
    if task.startswith("gym:"):
        return {}
    parameters = inspect.signature(factory(task)).parameters.values()
    return {
        each.name: each.default
        for each in parameters
        if isinstance(each.default, float | int | str)
    }


def layers(simulator: Simulator) -> Iterator[Simulator]:
    """The wrappers from the outside in, and then the environment itself."""
    yield simulator
    if isinstance(simulator, gymnasium.Wrapper):
        yield from layers(simulator.env)


def _wrapper(name: str) -> Any:
    found = load(name if ":" in name else f"gymnasium.wrappers:{name}", "wrapper")
    if not (isinstance(found, type) and issubclass(found, gymnasium.Wrapper)):
        raise InputError(f"{name} is no subclass of gymnasium.Wrapper. Apply it in a factory.")
    return found


@contextmanager
def _explaining(what: str) -> Iterator[None]:
    try:
        yield
    except (gymnasium.error.UnregisteredEnv, gymnasium.error.DeprecatedEnv) as error:
        raise unknown_name("task", what, [f"gym:{each}" for each in gymnasium.registry]) from error
    except PrimacyError:
        raise
    except Exception as error:
        if isinstance(error, gymnasium.error.DependencyNotInstalled) and "mujoco" in str(error):
            import_extra("mujoco", "mujoco")
        raise InputError(f"Cannot make {what}: {type(error).__name__}: {error}") from error
