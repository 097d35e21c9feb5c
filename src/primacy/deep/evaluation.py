"""Playing evaluation episodes side by side, apart from everything that training draws on."""

from collections.abc import Callable, Sequence

import numpy as np

from primacy.deep.agents.agent import AgentState
from primacy.deep.environments.environment import Environment
from primacy.deep.environments.episodes import Stream, derived_seed
from primacy.deep.learner import Learner, build_environment
from primacy.deep.settings.settings import Settings

_SMALL_BATCH = 16


class Evaluator:
    """A run's evaluations. Any two agents that are scored at one step meet the same episodes."""

    def __init__(self, settings: Settings, learner: Learner) -> None:
        self._settings, self._learner = settings, learner
        self._environments: list[Environment] = []

    def score(
        self,
        agent: AgentState,
        step: int,
        episodes: int,
        after_decision: Callable[[], None] = lambda: None,
    ) -> float:
        """The mean return."""
        missing = episodes - len(self._environments)
        self._environments += [build_environment(self._settings) for _ in range(missing)]
        seed = derived_seed(self._settings.seed, Stream.EVALUATION, step)
        environments = self._environments[:episodes]
        return float(play(self._learner, agent, environments, seed, after_decision).mean())


def play(
    learner: Learner,
    agent: AgentState,
    environments: Sequence[Environment],
    seed: int,
    after_decision: Callable[[], None] = lambda: None,
) -> np.ndarray:
    """The return of one episode in each environment, with one batched action a decision."""
    seeds = [derived_seed(seed, Stream.EVALUATION, i) for i in range(len(environments))]
    observations = np.stack([each.start(s) for each, s in zip(environments, seeds, strict=True)])
    returns = np.zeros(len(environments))
    playing = list(range(len(environments)))
    generator = np.random.default_rng(seed)
    agent = agent._replace(optimizer={})  # Fewer arrays make each call cheaper.
    while playing:
        key = generator.integers(2**32, size=2, dtype=np.uint32)
        batch = np.resize(playing, _batch_size(len(playing), len(environments)))
        actions = np.array(learner.exploit(agent, observations[batch], key))
        for index, action in zip(list(playing), actions, strict=False):
            outcome = environments[index].step(action)
            observations[index] = outcome.observation
            returns[index] += outcome.reward
            if outcome.over:
                playing.remove(index)
        after_decision()
    return returns


def _batch_size(playing: int, started: int) -> int:
    """The batch shrinks as episodes end, but only by factors of four, since each size compiles."""
    size = started
    while started > _SMALL_BATCH and size // 4 >= playing:
        size //= 4
    return size
