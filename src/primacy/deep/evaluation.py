"""Playing evaluation episodes side by side, apart from everything that training draws on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

import numpy as np

from primacy.deep.agents.agent import AgentState
from primacy.deep.environments.environment import Environment
from primacy.deep.environments.episodes import Episodes, Stream, derived_seed
from primacy.deep.learner import Learner, build_environment
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError
from primacy.progress import log

_SMALL_BATCH = 16


class Episode(NamedTuple):
    """`success` is what the task reported at the last step, if anything."""

    score: float
    success: bool | None


class Simulators(ExitStack):
    """A simulator for each episode, or as many as the task lets be open at once."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._open: list[Environment] = []
        self.refusal: InputError | None = None

    def take(self, count: int, statistics: Mapping[str, np.ndarray]) -> list[Environment]:
        """They normalise by `statistics`, and leave them as they are."""
        while len(self._open) < count and not self.refusal:
            try:
                self._open.append(self.enter_context(closing(build_environment(self._settings))))
            except InputError as error:
                self.refusal = error
                log.info("No further simulator opens, so episodes take turns. %s", error)
        for each in self._open[:count]:
            each.load_statistics(statistics, frozen=True)
        return self._open[:count]


class Evaluator:
    """A run's evaluations. Any two agents that are scored at one step meet the same episodes."""

    def __init__(self, settings: Settings, learner: Learner, training: Episodes) -> None:
        self._seed, self._learner, self._training = settings.seed, learner, training
        self.simulators = Simulators(settings)

    def play(
        self,
        agent: AgentState,
        step: int,
        episodes: int,
        after_decision: Callable[[], None] = lambda: None,
    ) -> list[Episode]:
        seed = derived_seed(self._seed, Stream.EVALUATION, step)
        with self._environments(episodes) as environments:
            return play(self._learner, agent, environments, episodes, seed, after_decision)

    @contextmanager
    def _environments(self, count: int) -> Iterator[list[Environment]]:
        statistics = self._training.environment.statistics()
        if own := self.simulators.take(count, statistics):
            try:
                yield own
            finally:  # A user's simulators may all share one normaliser.
                self._training.environment.load_statistics(statistics, frozen=False)
        else:
            with self._training.lent() as only:
                yield [only]


def mean_score(episodes: Sequence[Episode]) -> float:
    return float(np.mean([each.score for each in episodes]))


def play(
    learner: Learner,
    agent: AgentState,
    environments: Sequence[Environment],
    episodes: int,
    seed: int,
    after_decision: Callable[[], None] = lambda: None,
) -> list[Episode]:
    """As many episodes at a time as there are environments, with one batched action a decision."""
    agent = agent._replace(optimizer={})  # Fewer arrays make each call cheaper.
    generator = np.random.default_rng(seed)

    def act(observations: np.ndarray) -> np.ndarray:
        key = generator.integers(2**32, size=2, dtype=np.uint32)
        return np.array(learner.exploit(agent, observations, key))

    played: list[Episode] = []
    while len(played) < episodes:
        numbers = range(len(played), episodes)[: len(environments)]
        seeds = [derived_seed(seed, Stream.EVALUATION, number) for number in numbers]
        played += _side_by_side(act, environments[: len(seeds)], seeds, after_decision)
    return played


def _side_by_side(
    act: Callable[[np.ndarray], np.ndarray],
    environments: Sequence[Environment],
    seeds: Sequence[int],
    after_decision: Callable[[], None],
) -> list[Episode]:
    observations = np.stack([each.start(s) for each, s in zip(environments, seeds, strict=True)])
    returns = np.zeros(len(seeds))
    ended, playing = {}, list(range(len(seeds)))
    while playing:
        actions = act(observations[np.resize(playing, _batch_size(len(playing), len(seeds)))])
        for index, action in zip(list(playing), actions, strict=False):
            outcome = environments[index].step(action)
            observations[index] = outcome.observation
            returns[index] += outcome.score
            if outcome.over:
                success = None if outcome.success is None else bool(outcome.success)
                ended[index] = Episode(float(returns[index]), success)
                playing.remove(index)
        after_decision()
    return [ended[index] for index in sorted(ended)]


def _batch_size(playing: int, started: int) -> int:
    """The batch shrinks as episodes end, but only by factors of four, since each size compiles."""
    size = started
    while started > _SMALL_BATCH and size // 4 >= playing:
        size //= 4
    return size
