"""The Arcade Learning Environment, under the Atari 100k protocol (Kaiser et al. 2020)."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from primacy.deep.environments.environment import Environment, Outcome, Spaces
from primacy.errors import InputError, import_extra, unknown_name

SIDE, STACK = 84, 4
LONGEST_GAME = 27_000  # Steps, of four frames each.
_FRAMES_A_STEP = 4
_MOST_IDLE_STEPS = 29


class AtariEnvironment(Environment):
    """The game's minimal actions, none of them sticky. A lost life is terminal, and play goes on.

    The stack is emptied at the start of a game and after a lost life.

    A game starts with up to 29 idle steps. Scores are raw, and for the benchmark's 26 games also
    human-normalised.
    """

    def __init__(
        self, task: str, action_repeat: int, kwargs: dict[str, Any], wrappers: Sequence[str]
    ) -> None:
        if kwargs or wrappers:
            raise InputError("An atari: task follows one protocol, without env_kwargs or wrappers.")
        ale = import_extra("ale_py", "atari")
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        self._console = ale.ALEInterface()
        self._console.setInt("random_seed", 0)
        self._console.setFloat("repeat_action_probability", 0.0)
        self._console.loadROM(str(ale.roms.get_rom_path(_games()[task.removeprefix("atari:")])))
        self._switched_on = self._console.cloneState(include_rng=True)
        self._actions, self._idle = self._console.getMinimalActionSet(), ale.Action.NOOP
        self._repeat = action_repeat
        self._screens = np.zeros((2, *self._console.getScreenDims()), np.uint8)
        limit = math.ceil(LONGEST_GAME / action_repeat)
        self.spaces = Spaces((SIDE, SIDE, STACK), len(self._actions), True, limit)
        self.seconds_per_decision = action_repeat * _FRAMES_A_STEP / 60

    def start(self, seed: int) -> np.ndarray:
        self._console.restoreState(self._switched_on)  # Some games remember the last one played.
        self._console.reset_game()
        self._screens[:] = self._console.getScreenGrayscale()
        for _ in range(np.random.default_rng(seed).integers(_MOST_IDLE_STEPS + 1)):
            self._hold(self._idle, _FRAMES_A_STEP)
        self._steps = 0
        return self._observe(afresh=True)

    def step(self, action: np.ndarray) -> Outcome:
        lives = self._console.lives()
        reward = self._hold(self._actions[int(action)], self._repeat * _FRAMES_A_STEP)
        self._steps += self._repeat
        ended = self._console.game_over()
        terminal = ended or self._console.lives() < lives
        over = ended or self._steps >= LONGEST_GAME
        return Outcome(self._observe(afresh=terminal), reward, terminal, over, reward)

    def observe(self, observation: Any, first: bool = False) -> np.ndarray:
        return np.asarray(observation, np.uint8)

    def control(self, action: Any) -> Any:
        return action  # Its place among the game's minimal actions.

    def render(self) -> np.ndarray:
        return self._console.getScreenRGB()

    def _hold(self, action: object, frames: int) -> float:
        """The reward over so many frames. The last two are kept, since some sprites flicker.

        As in Dopamine, a lost life or the game's end cuts them short.
        """
        reward, lives = 0.0, self._console.lives()
        for left in reversed(range(frames)):
            reward += self._console.act(action)
            if self._console.game_over() or self._console.lives() < lives:
                self._screens[:] = self._console.getScreenGrayscale()
                break
            if left < 2:
                self._console.getScreenGrayscale(self._screens[left])
        return reward

    def _observe(self, afresh: bool) -> np.ndarray:
        stack = np.zeros(self.spaces.observation_shape, np.uint8)
        if not afresh:
            stack.reshape(-1)[:-1] = self._stack.reshape(-1)[1:]
        stack[..., -1] = shrink(np.maximum(*self._screens), SIDE)
        self._stack: np.ndarray = stack
        return stack


make = AtariEnvironment


def check(task: str) -> None:
    if task.removeprefix("atari:") not in _games():
        raise unknown_name("task", task, [f"atari:{game}" for game in _games()])


def defaults(task: str) -> dict[str, Any]:
    return {}


def shrink(screen: np.ndarray, side: int) -> np.ndarray:
    """Each new pixel is the mean of the area that it covers, rounded to a byte."""
    height, width = screen.shape
    down, across = _overlaps(height, side), _overlaps(width, side)
    rows = down @ screen.reshape(-1, down.shape[1], width).astype(np.float32)
    sums = rows.reshape(side, -1, across.shape[1]) @ across.T  # Whole numbers, so they are exact.
    means = sums / np.float32(down.shape[1] * across.shape[1])
    return np.rint(means).astype(np.uint8).reshape(side, side)


@cache
def _overlaps(old: int, new: int) -> np.ndarray:
    """How much each new pixel shares with each old one, over one period of the pattern."""
    common = math.gcd(old, new)
    old, new = old // common, new // common
    return np.repeat(np.eye(old, dtype=np.float32), new, axis=0).reshape(new, old, old).sum(axis=1)


@cache
def _games() -> dict[str, str]:
    """The name of each game's ROM, by the game's usual name."""
    roms = import_extra("ale_py.roms", "atari").get_all_rom_ids()
    for_two_players = {"combat", "joust", "maze_craze", "warlords"}
    return {rom.title().replace("_", ""): rom for rom in roms if rom not in for_two_players}
