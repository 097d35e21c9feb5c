"""A trained policy, loaded from its run folder."""

from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np
import pandas as pd

from primacy.deep.agents.agent import AgentState
from primacy.deep.environments.tasks import scores
from primacy.deep.evaluation import play
from primacy.deep.learner import Learner, build_environment, build_learner
from primacy.deep.runs.checkpoints import Checkpoints, unpack
from primacy.deep.runs.folder import RunFolder
from primacy.deep.settings.settings import Settings
from primacy.deep.video import MOST_FRAMES, check_video, write_video
from primacy.errors import InputError
from primacy.outputs import publishing

_MOST_EPISODES = 1_000


@dataclass(frozen=True)
class Policy:
    """An agent as it acts in evaluation. Get one from `load_policy`."""

    settings: Settings
    _learner: Learner
    _agent: AgentState

    def evaluate(self, episodes: int = 10, *, seed: int = 0) -> pd.DataFrame:
        """One row for each episode, with its `return`."""
        _check(episodes, seed)
        environments = [build_environment(self.settings) for _ in range(episodes)]
        returns = play(self._learner, self._agent, environments, seed)
        task = self.settings.task
        return pd.DataFrame({"episode": i + 1, **scores(task, r)} for i, r in enumerate(returns))

    def record_video(self, path: str | Path, *, seed: int = 0, overwrite: bool = False) -> Path:
        """Film the first episode of `evaluate` as a .gif, or as an .mp4 if ffmpeg is installed."""
        _check(1, seed)
        path = check_video(Path(path))
        environment = build_environment(self.settings)
        frames: list[np.ndarray] = []

        def film() -> None:
            if len(frames) < MOST_FRAMES:
                frames.append(environment.render())

        with publishing(path.parent, path.name, overwrite=overwrite, exclusive=False) as folder:
            play(self._learner, self._agent, [environment], seed, film)
            write_video(folder / path.name, frames, environment.seconds_per_decision)
        return path


def load_policy(run: str | Path) -> Policy:
    """The policy in the newest checkpoint of a run folder."""
    settings = RunFolder(Path(run)).settings()
    learner = build_learner(settings, build_environment(settings).spaces)
    arrays = Checkpoints(Path(run)).required("learner/agent")
    agent = unpack(arrays, "learner/agent", jax.eval_shape(learner.draw, jax.random.key(0)))
    return Policy(settings, learner, agent)


def _check(episodes: int, seed: int) -> None:
    if not 1 <= episodes <= _MOST_EPISODES or seed < 0:
        raise InputError(f"Give 1 to {_MOST_EPISODES} episodes, and a seed of at least 0.")
