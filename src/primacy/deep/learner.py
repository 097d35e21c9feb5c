"""An agent joined to its replay buffer: everything that runs on the device."""

from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from threadpoolctl import ThreadpoolController

from primacy.deep.agents.agent import Agent, AgentState
from primacy.deep.environments.environment import Environment, Spaces, Transition
from primacy.deep.normalization import Moments
from primacy.deep.replay.replay import Replay
from primacy.deep.settings.fields import values_of
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError

_OBSERVATIONS = "observations"  # Their moments' name among an agent's statistics.


class LearnerState(NamedTuple):
    """All that changes in training. Read `agent`, and change it with `_replace(agent=...)`.

    Every random draw is a function of `key` and a counter, so no generator needs saving.
    """

    agent: AgentState
    replay: Any
    key: jax.Array
    updates: jax.Array


@dataclass(frozen=True)
class Learner:
    """A run's compiled functions. Equal learners share them, across resets and across runs."""

    agent: Agent
    replay: Replay
    batch_size: int
    normalize_observations: bool = False
    _agent_settings: tuple[Any, ...] = ()  # The `==` of a user's agent may overlook some.

    def init(self, seed: int) -> LearnerState:
        """A fresh agent and an empty buffer."""
        agent_key, key = jax.random.split(jax.random.key(seed))
        agent, replay = self.draw(agent_key), self.empty_replay()
        return LearnerState(agent, replay, jax.random.key_data(key), jnp.int32(0))

    @partial(jax.jit, static_argnums=0)
    def empty_replay(self) -> Any:
        """A buffer with nothing in it."""
        return self.replay.init()

    def draw(self, key: jax.Array) -> AgentState:
        """A fresh agent."""
        # Orthogonal weights come from LAPACK, whose rounding depends on its number of threads.
        with _lapack().limit(limits=1, user_api="blas"):
            return jax.block_until_ready(self._draw(key))

    @partial(jax.jit, static_argnums=0)
    def _draw(self, key: jax.Array) -> AgentState:
        agent = self.agent.init(key, self.replay.spaces)
        if not self.normalize_observations:
            return agent
        moments = Moments.none_yet(self.replay.spaces.observation_shape)
        return agent._replace(statistics=agent.statistics | {_OBSERVATIONS: moments})

    @partial(jax.jit, static_argnums=0, inline=True)
    def explore(self, state: LearnerState, observation: jax.Array, step: jax.Array) -> jax.Array:
        """The action to take in training."""
        key = jax.random.fold_in(jax.random.wrap_key_data(~state.key), step)
        return self.agent.act(state.agent, self._seen(state.agent, observation[None]), key, step)[0]

    @partial(jax.jit, static_argnums=0)
    def exploit(self, agent: AgentState, observations: jax.Array, key: jax.Array) -> jax.Array:
        """The actions to take in a batch of evaluation episodes. `key` is raw key data."""
        return self.agent.act(
            agent, self._seen(agent, observations), jax.random.wrap_key_data(key), None
        )

    def store(self, state: LearnerState, transition: Transition) -> LearnerState:
        """Add a transition to the buffer, and to the agent's running statistics."""
        statistics = state.agent.statistics | self.agent.collect(state.agent.statistics, transition)
        if self.normalize_observations:
            statistics[_OBSERVATIONS] = statistics[_OBSERVATIONS].add(transition.observation)
        agent = state.agent._replace(statistics=statistics)
        return state._replace(agent=agent, replay=self.replay.add(state.replay, transition))

    @partial(jax.jit, static_argnums=(0, 3), inline=True)
    def sample(self, state: LearnerState, key: jax.Array, size: int) -> Any:
        """A batch from the buffer, as an update gets it."""
        return self.as_seen(state.agent, self.replay.sample(state.replay, key, size))

    def as_seen(self, agent: AgentState, batch: Any) -> Any:
        """A batch of stored transitions, with its observations normalised if the run asks it."""
        if not self.normalize_observations:
            return batch
        return agent.statistics[_OBSERVATIONS].standardize_batch(batch)

    @partial(jax.jit, static_argnums=(0, 3))
    def activations(self, state: LearnerState, key: jax.Array, size: int) -> dict[str, jax.Array]:
        """Each hidden layer's output on a batch from the buffer, with units on the last axis."""
        networks = self.agent.with_statistics(state.agent)
        return self.agent.activations(networks, self.sample(state, key, size))

    @partial(jax.jit, static_argnums=0, donate_argnums=1)
    def learn(
        self, state: LearnerState, updates: int | jax.Array
    ) -> tuple[LearnerState, dict[str, jax.Array]]:
        """Make any number of updates in one compiled loop, and sum their metrics.

        `state` is donated: its arrays are reused, and the caller must not read them again.
        """

        def add_one(_: jax.Array, carried: tuple[LearnerState, Any]) -> tuple[LearnerState, Any]:
            state, metrics = self._update(carried[0])
            return state, jax.tree.map(jnp.add, carried[1], metrics)

        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(self._update, state)[1])
        return jax.lax.fori_loop(0, updates, add_one, (state, zeros))

    @partial(jax.jit, static_argnums=0, inline=True)  # So that it is traced only once.
    def _update(self, state: LearnerState) -> tuple[LearnerState, dict[str, jax.Array]]:
        key = jax.random.fold_in(jax.random.wrap_key_data(state.key), state.updates)
        batch_key, update_key = jax.random.split(key)
        batch = self.sample(state, batch_key, self.batch_size)
        agent, feedback = self.agent.update(state.agent, batch, update_key, state.updates)
        agent = agent._replace(statistics=state.agent.statistics | agent.statistics)
        replay = self.replay.prioritize(state.replay, batch, feedback.priorities)
        return LearnerState(agent, replay, state.key, state.updates + 1), feedback.metrics

    def _seen(self, agent: AgentState, observations: jax.Array) -> jax.Array:
        if not self.normalize_observations:
            return observations
        return agent.statistics[_OBSERVATIONS].standardize(observations)


@cache
def _lapack() -> ThreadpoolController:
    import_module("scipy.linalg")  # JAX calls its LAPACK, which must be loaded to be found.
    return ThreadpoolController()


def build_environment(settings: Settings) -> Environment:
    return settings.hyperparameters.environment(settings)


def spaces_of(settings: Settings) -> Spaces:
    with closing(build_environment(settings)) as environment:
        return environment.spaces


def build_learner(settings: Settings, spaces: Spaces) -> Learner:
    algorithm, kinds = settings.hyperparameters, ("continuous", "discrete")
    if algorithm.discrete != spaces.discrete:
        raise InputError(
            f"{settings.agent} needs {kinds[algorithm.discrete]} actions, "
            f"and {settings.task} has {kinds[spaces.discrete]} ones."
        )
    if settings.normalize_observations and len(spaces.observation_shape) > 1:
        raise InputError("normalize_observations is for vectors, and this agent sees images.")
    agent = algorithm.build(settings, spaces)
    if type(agent).__hash__ is None:
        raise InputError(f"Declare {type(agent).__name__} with @dataclass(frozen=True).")
    return Learner(
        agent,
        algorithm.replay(settings, spaces),
        settings.batch_size,
        settings.normalize_observations,
        tuple(values_of(algorithm).values()) if agent is algorithm else (),
    )
