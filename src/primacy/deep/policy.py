"""A trained policy, loaded from its run folder."""

from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from primacy.deep.agents.agent import AgentState
from primacy.deep.environments.environment import Spaces
from primacy.deep.environments.tasks import scores
from primacy.deep.evaluation import play
from primacy.deep.learner import Learner, build_environment, build_learner
from primacy.deep.runs.checkpoints import Checkpoints, unpack
from primacy.deep.runs.folder import RunFolder
from primacy.deep.settings.settings import Settings
from primacy.deep.video import MOST_FRAMES, check_video, write_video
from primacy.errors import InputError

_MOST_EPISODES = 1_000


@dataclass(frozen=True)
class Policy:
    """An agent as it acts in evaluation. Get one from `load_policy`."""

    settings: Settings
    _spaces: Spaces
    _learner: Learner
    _agent: AgentState

    def __call__(self, observation: ArrayLike, seed: int = 0) -> np.ndarray:
        """The action for one observation: an index, or numbers in [-1, 1] before rescaling."""
        shape, wanted = np.shape(observation), self._spaces.observation_shape
        if shape != wanted:
            raise InputError(f"An observation of {self.settings.task} is {wanted}, not {shape}.")
        key = np.array([0, seed], np.uint32)
        return np.array(self._learner.exploit(self._agent, np.asarray(observation)[None], key)[0])

    def evaluate(self, episodes: int = 10, seed: int = 0) -> pd.DataFrame:
        """One row for each episode, with its `return`."""
        if not 1 <= episodes <= _MOST_EPISODES or seed < 0:
            raise InputError(f"Give 1 to {_MOST_EPISODES} episodes, and a seed of at least 0.")
        environments = [build_environment(self.settings) for _ in range(episodes)]
        returns = play(self._learner, self._agent, environments, seed)
        task = self.settings.task
        return pd.DataFrame({"episode": i + 1, **scores(task, r)} for i, r in enumerate(returns))

    def record(self, path: str | Path, seed: int = 0, overwrite: bool = False) -> Path:
        """Film the first episode of `evaluate` as a .gif, or as an .mp4 if ffmpeg is installed."""
        path = check_video(Path(path), overwrite)
        environment = build_environment(self.settings)
        frames: list[np.ndarray] = []

        def film() -> None:
            if len(frames) < MOST_FRAMES:
                frames.append(environment.render())

        play(self._learner, self._agent, [environment], seed, film)
        write_video(path, frames, environment.seconds_per_decision)
        return path


def load_policy(run: str | Path) -> Policy:
    """The policy in the newest checkpoint of a run folder."""
    settings = RunFolder(Path(run)).settings()
    spaces = build_environment(settings).spaces
    learner = build_learner(settings, spaces)
    arrays = Checkpoints(Path(run)).required("learner/agent")
    agent = unpack(arrays, "learner/agent", jax.eval_shape(learner.draw, jax.random.key(0)))
    return Policy(settings, spaces, learner, agent)
