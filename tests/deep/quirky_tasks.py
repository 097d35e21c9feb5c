"""A point that moves to a goal, with the quirks that users' environments have."""

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

OPEN = []  # Every simulator that has not been closed.


class Point(gymnasium.Env):
    """Its observations and its action have the sizes of Pendulum's, to share compiled code."""

    def __init__(self, mode="plain", speed=0.2):
        if mode.startswith("single") and OPEN:
            raise RuntimeError("the licence allows one simulator")
        self.mode, self.speed, self.total = mode, speed, 0
        self.action_space = {
            "huge": spaces.Box(-3e38, 3e38, (1,)),
            "wide": spaces.Box(10.0, 30.0, (1, 1), np.float64),
        }.get(mode, spaces.Box(-1.0, 1.0, (1,)))
        self.observation_space = {
            "image": spaces.Box(0, 255, (3, 16, 12), np.uint8),
            "wide": spaces.Dict(goal=spaces.Box(-1, 1, (1,)), where=spaces.Box(-9, 9, (2,))),
        }.get(mode, spaces.Box(-np.inf, np.inf, (3,)))
        OPEN.append(self)

    def close(self):
        OPEN.remove(self)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=None if self.mode == "single-fickle" else seed)
        self.place, self.goal = self.np_random.uniform(-1, 1, 2)
        self.time = 0
        return self.observe(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        unit = (action.item() - 20) / 10 if self.mode == "wide" else action.item()
        self.place = np.clip(self.place + self.speed * unit, -1, 1)
        self.time, self.total = self.time + 1, self.total + 1
        gap = abs(self.place - self.goal)
        reward = np.array([-gap]) if self.mode == "array" else -gap
        return self.observe(), reward, False, self.time == 7, {"is_success": self.goal > 0}

    def observe(self):
        vector = np.float32([self.goal, self.place, self.time])
        if self.mode == "nan" and self.total == 130:
            vector[1] = np.nan
        if self.mode == "image":
            picture = np.zeros((3, 16, 12), np.uint8)
            picture[:, int(7 * (self.place + 1))] = 255
            return picture
        return {"goal": vector[:1], "where": vector[1:]} if self.mode == "wide" else vector


class Bonus(gymnasium.RewardWrapper):
    def __init__(self, env, amount=1):
        super().__init__(env)
        self.amount = amount

    def reward(self, reward):
        return reward + self.amount


class Scaled(gymnasium.wrappers.TransformReward):
    def __init__(self, env, factor):
        super().__init__(env, lambda reward: factor * reward)


def normalised(mode="plain"):
    far = wrappers.TransformObservation(Point(mode), lambda x: 100 * x + 500, None)
    return wrappers.NormalizeReward(wrappers.NormalizeObservation(far))


def far():
    return wrappers.TransformObservation(Point(), lambda x: 100 * x + 500, None)


def clipped():
    return wrappers.TransformObservation(
        wrappers.NormalizeObservation(far()), lambda x: np.clip(x, -1, 1), None
    )


class Running:
    def __init__(self):
        self.count, self.mean, self.squares = 0, 0.0, 1.0

    def __call__(self, x):
        self.count += 1
        self.mean = self.mean + (x - self.mean) / self.count
        self.squares = self.squares + ((x - self.mean) ** 2 - self.squares) / (self.count + 1)
        return (x - self.mean) / np.sqrt(self.squares)


class Standardize(gymnasium.Wrapper):
    """As users write one. It makes its statistics once it has seen an observation."""

    seen = None

    def __init__(self, env, rewards=None):
        super().__init__(env)
        self.rewards, self.handle = rewards, id(self)

    def reset(self, **arguments):
        assert self.handle == id(self)
        observation, info = self.env.reset(**arguments)
        self.seen = self.seen or Running()
        return self.seen(observation), info

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return self.seen(observation), self.rewards(reward) if self.rewards else reward, *rest


SHARED = Running()


def own(kind="wrapper"):
    running, unreachable = Running(), iter(range(10**6))
    functions = {
        "closure": lambda x: running(x),
        "shared": SHARED,
        "hidden": lambda x: x / (1 + next(unreachable)),
        "noisy": lambda x: x + np.random.default_rng().normal(),
    }
    if kind in functions:
        return wrappers.TransformObservation(far(), functions[kind], None)
    return Standardize(Point("single") if kind == "single" else far(), Running())


gymnasium.register("Point-v0", Point)
