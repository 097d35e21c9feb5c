"""Small Gymnasium tasks with known answers. Name one as `gym:deep.toy_tasks:Ledge-v0`."""

import gymnasium
import numpy as np


class Ledge(gymnasium.Env):
    """Pays the action, which lies in [2, 6]. An action above 5 ends the episode."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (3,))
    action_space = gymnasium.spaces.Box(2.0, 6.0, (1,))

    def __init__(self, broken_after=np.inf, repeatable=True):
        self.broken_after, self.repeatable, self.total = broken_after, repeatable, 0

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        self.offset = (self.np_random if self.repeatable else np.random.default_rng()).random()
        return np.array([0, self.offset, 0]), {}

    def step(self, action):
        self.time, self.total = self.time + 1, self.total + 1
        reward = np.nan if self.total > self.broken_after else action[0]
        return np.array([self.time, self.offset, 0]), reward, action[0] > 5, False, {}


gymnasium.register("Ledge-v0", Ledge, max_episode_steps=5)
gymnasium.register("Broken-v0", Ledge, max_episode_steps=5, kwargs={"broken_after": 130})
gymnasium.register("Fickle-v0", Ledge, max_episode_steps=7, kwargs={"repeatable": False})
