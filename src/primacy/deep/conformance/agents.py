"""`check_agent`."""

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from typing import Any

import jax
import numpy as np

from primacy.deep.agents.agent import Agent, AgentState
from primacy.deep.conformance.checking import Check, run_checks, short_run
from primacy.deep.environments.episodes import Episodes
from primacy.deep.interventions.redrawing import redraw
from primacy.deep.learner import LearnerState, build_environment, build_learner
from primacy.deep.settings.settings import Settings
from primacy.resets.jax.trees import by_name
from primacy.resets.reset import within

_TRANSITIONS, _UPDATES = 32, 8


def check_agent(
    agent: Any, task: str | None = None, preset: str = "paper", **overrides: Any
) -> list[str]:
    """Try an agent on a few transitions of `task`, and return the checks that it passed.

    The arguments are those of `configure`. An `InputError` names the first check that fails, and
    what to do about it. It does not check that the agent learns well. The task is by default
    Pendulum, or CartPole for discrete actions.
    """
    settings = short_run(agent, task, preset, overrides)
    return run_checks(settings.agent, _CHECKS, _Trial(settings))


class _Trial:
    def __init__(self, settings: Settings) -> None:
        with closing(build_environment(settings)) as environment:
            self.spaces = environment.spaces
            episodes, generator = Episodes(environment, 0), np.random.default_rng(0)
            actions = [self.spaces.random_action(generator) for _ in range(_TRANSITIONS)]
            self.transitions = list(map(episodes.step, actions))
        self.learner, self.key = build_learner(settings, self.spaces), jax.random.key(0)
        self.agent = self.learner.agent

    @cached_property
    def state(self) -> LearnerState:
        state, store = self.learner.init(0), jax.jit(self.learner.store)
        for transition in self.transitions:
            state = store(state, transition)
        return state

    @cached_property
    def batch(self) -> Any:
        return self.learner.sample(self.state, self.key, self.learner.batch_size)

    @cached_property
    def trained(self) -> tuple[AgentState, dict[str, jax.Array]]:
        state, sums = self.learner.learn(jax.tree.map(jax.numpy.copy, self.state), _UPDATES)
        return state.agent, sums


def _draws(trial: _Trial) -> Iterator[str]:
    one, other = (trial.learner.draw(jax.random.key(seed)) for seed in (0, 1))
    if not isinstance(one, AgentState) or not isinstance(one.parameters, dict):
        yield "`init` must give an AgentState whose parameters are a dictionary of networks."
    arrays = by_name(one.parameters)
    if not _differing(one.parameters, other.parameters):
        yield "another key gives the same weights, so that neither seeds nor resets would matter."
    for name, target in by_name(one.targets).items():
        if name not in arrays or arrays[name].shape != target.shape:
            yield f"the target {name} has no parameter of its name, so a reset would miss it."


def _acts(trial: _Trial) -> Iterator[str]:
    spaces, state, key = trial.spaces, trial.state, np.zeros(2, np.uint32)
    seen = np.stack([each.observation for each in trial.transitions])
    played, mixed = (trial.learner.exploit(state.agent, seen[rows], key) for rows in _ROWS)
    explored = trial.learner.explore(state, seen[0], np.int32(100))
    for action in map(np.asarray, (*played, explored)):
        if spaces.discrete and not (
            action.shape == () and action.dtype.kind == "i" and 0 <= action < spaces.actions
        ):
            yield f"an action must be a whole number below {spaces.actions}, not {action!r}."
        if not spaces.discrete and not (
            action.shape == (spaces.actions,) and (abs(action) <= 1).all()
        ):
            yield f"an action must be {spaces.actions} number(s) in [-1, 1], not {action!r}."
    if not np.allclose(played[0], mixed[0], atol=1e-5):
        yield "an action depends on the other observations of its batch. Use running statistics."


def _keeps_its_form(trial: _Trial) -> Iterator[str]:
    state = trial.state.agent
    after, feedback = jax.eval_shape(trial.agent.update, state, trial.batch, trial.key, np.int32(0))
    after = after._replace(statistics=state.statistics | after.statistics)
    old, new = ({n: (x.shape, x.dtype) for n, x in by_name(s).items()} for s in (state, after))
    for name in (name for name in old | new if old.get(name) != new.get(name)):
        yield f"`update` turns {name} from {old.get(name)} into {new.get(name)}."
    for name in (name for name, x in feedback.metrics.items() if x.shape):
        yield f"the metric {name} must be one number."


def _learns(trial: _Trial) -> Iterator[str]:
    agent, sums = trial.trained
    for name, x in (by_name(agent) | sums).items():
        if not np.isfinite(x).all():
            yield f"{name} is not finite after {_UPDATES} updates."
    if not _differing(trial.state.agent.parameters, agent.parameters):
        yield f"{_UPDATES} updates change no parameter."


def _is_pure(trial: _Trial) -> Iterator[str]:
    """What is drawn outside JAX becomes a constant of the program, and differs between traces."""
    agent, state, key, count = trial.agent, trial.state.agent, trial.key, jax.numpy.int32(100)
    functions = {
        "init": lambda: agent.init(key, trial.spaces),
        "act": lambda: agent.act(state, trial.batch.observation, key, count),
        "update": lambda: agent.update(state, trial.batch, key, count),
    }
    for name, function in functions.items():
        one, other = (jax.make_jaxpr(lambda f=function: f())() for _ in range(2))
        if str(one) != str(other) or _differing(one.consts, other.consts):
            yield f"two calls of `{name}` differ. Draw from `key`, and keep nothing on `self`."


def _is_vectorised(trial: _Trial) -> Iterator[str]:
    stacked = jax.tree.map(lambda x: jax.ShapeDtypeStruct((2, *x.shape), x.dtype), trial.state)
    jax.eval_shape(jax.vmap(lambda state: trial.learner.learn(state, 1)), stacked)
    yield from ()


def _resets(trial: _Trial) -> Iterator[str]:
    old, fresh = trial.trained[0], trial.learner.draw(jax.random.key(1))
    names = list(by_name(old.parameters))
    redraw(old, fresh, {names[-1]: 1.0})  # It refuses an optimiser that cannot restart in part.
    if kept := _differing(redraw(old, fresh, dict.fromkeys(names, 1.0)).optimizer, fresh.optimizer):
        clocks = [name for name in kept if by_name(fresh.optimizer)[name].shape == ()]
        if kept != clocks:  # A schedule's count runs on.
            yield f"a reset leaves the optimiser's {kept[0]}. Nest its state like `parameters`."
    for layer in (layer for network in trial.agent.networks for layer in network):
        if not any(within(name, layer) for name in names):
            yield f"`networks` lists {layer}, which holds no parameter."


def _shows_its_insides(trial: _Trial) -> Iterator[str]:
    agent, parameters, size = trial.agent, trial.state.agent.parameters, trial.learner.batch_size
    if type(agent).values is not Agent.values:
        shape = jax.eval_shape(agent.values, parameters, trial.batch).shape
        if shape != (size,):
            yield f"`values` must give one number for each sample, not the shape {shape}."
    if type(agent).activations is not Agent.activations:
        for layer in jax.eval_shape(agent.activations, parameters, trial.batch):
            if not any(within(name, layer) for name in by_name(parameters)):
                yield f"`activations` has {layer}, which holds no parameter."


def _differing(one: Any, other: Any) -> list[str]:
    def plain(x: Any) -> Any:
        is_key = isinstance(x, jax.Array) and jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key)
        return jax.random.key_data(x) if is_key else x

    theirs = by_name(other)
    return [n for n, x in by_name(one).items() if not np.array_equal(plain(x), plain(theirs[n]))]


_ROWS = [0, 1, 2], [0, 20, 30]
_CHECKS: dict[str, Check] = {
    "it is drawn from its key": _draws,
    "its actions fit the task": _acts,
    "an update keeps the form of the state": _keeps_its_form,
    "updates move the weights, and stay finite": _learns,
    "its functions are pure": _is_pure,
    "seeds can train together": _is_vectorised,
    "it can be reset, in whole and in part": _resets,
    "any values and activations fit its parameters": _shows_its_insides,
}
