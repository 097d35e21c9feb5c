"""One run of sac_time_to_return.py: train until the goal is met or the time is up."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sac_peers import SameTask, peer_sac

from primacy.deep.environments.tasks import make_environment

DECISIONS_BETWEEN_TESTS, EPISODES, FIRST_TEST_SEED = 500, 5, 1_000_000
BEST_RETURN = 1_000


@dataclass
class Referee:
    """Tests every system alike, with the clock stopped. It ends the process with the result."""

    task: str
    repeat: int
    seed: int
    goal: float
    launched: float
    most_seconds: float

    def __post_init__(self) -> None:
        self.paused = 0.0
        self.simulator: Any = None

    def test(self, act: Callable[[np.ndarray], np.ndarray], decisions: int) -> None:
        stopped = time.time()
        seconds, reached = stopped - self.launched - self.paused, self._meets_goal(act, decisions)
        if reached or seconds > self.most_seconds:
            print(json.dumps({"seconds": seconds, "decisions": decisions, "reached": reached}))
            sys.exit()
        self.paused += time.time() - stopped

    def _meets_goal(self, act: Callable[[np.ndarray], np.ndarray], decisions: int) -> bool:
        """Whether the episodes' mean is at least the goal. It stops once that is out of reach."""
        self.simulator = self.simulator or make_environment(self.task, self.repeat)
        spare = EPISODES * (BEST_RETURN - self.goal)
        for episode in range(EPISODES):
            observation, over = self.simulator.start(FIRST_TEST_SEED + decisions + episode), False
            spare -= BEST_RETURN
            while not over:
                observation, reward, _, over, *_ = self.simulator.step(act(observation))
                spare += reward
            if spare < 0:
                return False
        return True


@dataclass
class Testing:
    """The referee as an intervention, whose memory is the decision of its last test."""

    referee: Referee

    def init(self, learner: Any, state: Any) -> int:
        return 0

    def due(self, clock: Any, memory: int) -> bool:
        return clock.decisions >= memory + DECISIONS_BETWEEN_TESTS

    def apply(self, moment: Any, memory: int) -> tuple[Any, int]:
        agent, key = moment.state.agent._replace(optimizer={}), np.zeros(2, np.uint32)
        self.referee.test(
            lambda observation: np.array(moment.learner.exploit(agent, observation[None], key))[0],
            moment.clock.decisions,
        )
        return moment.state, moment.clock.decisions


def train_primacy(referee: Referee) -> None:
    from primacy.deep import configure, train

    steps = 200_000 * referee.repeat  # More than the time allows.
    settings = configure(
        "sac", referee.task, "fast", seed=referee.seed, steps=steps, eval_episodes=0
    )
    with tempfile.TemporaryDirectory() as folder:
        train(settings, folder, interventions={"testing": Testing(referee)})


def train_peer(package: str, referee: Referee, options: dict[str, Any]) -> None:
    model = peer_sac(package, SameTask(referee.task, referee.repeat), seed=referee.seed, **options)
    while True:
        model.learn(DECISIONS_BETWEEN_TESTS, reset_num_timesteps=False)
        referee.test(lambda x: model.predict(x, deterministic=True)[0], model.num_timesteps)


if __name__ == "__main__":
    package, case, options = sys.argv[1], *map(json.loads, sys.argv[2:])
    if package == "primacy":
        train_primacy(Referee(**case))
    else:
        train_peer(package, Referee(**case), options)
