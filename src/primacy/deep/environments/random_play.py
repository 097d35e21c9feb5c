"""What a task pays for uniformly random actions: the floor against which learning shows."""

import numpy as np

from primacy.deep.environments.episodes import Episodes
from primacy.deep.environments.tasks import make_environment


def random_returns(task: str, action_repeat: int, episodes: int) -> list[float]:
    environment = make_environment(task, action_repeat)
    series, generator = Episodes(environment, 0), np.random.default_rng(0)
    returns: list[float] = []
    while len(returns) < episodes:
        if series.step(environment.spaces.random_action(generator)).over:
            returns.append(series.last_return)
    environment.close()
    return returns
