"""A trained policy, loaded from its run folder."""

import warnings
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.deep.agents.agent import AgentState
from primacy.deep.environments.environment import Environment, NotFiniteError
from primacy.deep.environments.tasks import scores
from primacy.deep.evaluation import Simulators, play
from primacy.deep.learner import Learner, build_environment, build_learner
from primacy.deep.runs.checkpoints import Checkpoints, named, unpack
from primacy.deep.runs.folder import RunFolder
from primacy.deep.settings.configure import recorded_without_lost_interventions
from primacy.deep.settings.settings import Settings
from primacy.deep.video import MOST_FRAMES, check_video, write_video
from primacy.errors import InputError, import_extra, unknown_name
from primacy.outputs import publishing
from primacy.progress import log

_MOST_EPISODES = 1_000


@dataclass(frozen=True)
class Policy:
    """An agent as it acts in evaluation. Get one from `load_policy`.

    Attributes:
        step: The step of training at which it was saved.
        wrapper_statistics: Those of Gymnasium's normalising wrappers, if the task has any.
    """

    settings: Settings
    step: int
    wrapper_statistics: Mapping[str, np.ndarray]
    _learner: Learner
    _agent: AgentState
    _closed: Environment  # It still converts observations and actions.

    def act(self, observation: Any, *, first: bool = False) -> Any:
        """The action for one observation, both in the environment's own form and units.

        Hold it for `settings.action_repeat` steps. An agent that stacks images takes one picture
        at a time, and needs `first=True` at the start of an episode.
        """
        try:
            seen = self._closed.observe(observation, first)
        except (NotFiniteError, KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"This is no observation of {self.settings.task}: {error}") from error
        if seen.shape != (shape := self._closed.spaces.observation_shape):
            raise InputError(f"The policy takes observations of shape {shape}, not {seen.shape}.")
        return self._closed.control(np.asarray(self._choose(seen)))

    def make_environment(self) -> Any:
        """The Gymnasium environment, with its wrappers' statistics frozen as training left them."""
        environment = build_environment(self.settings)
        environment.load_statistics(self.wrapper_statistics, frozen=True)
        return environment.as_gymnasium()

    def evaluate(self, episodes: int = 10, *, seed: int = 0) -> pd.DataFrame:
        """One row for each episode, with its `return`, and its `success` if the task has one."""
        _check(episodes, seed)
        with Simulators(self.settings) as simulators:
            if not (environments := simulators.take(episodes, self.wrapper_statistics)):
                raise InputError(simulators.refusal)
            played = play(self._learner, self._agent, environments, episodes, seed)
        rows = [{**scores(self.settings.task, e.score), "success": e.success} for e in played]
        table = pd.DataFrame(rows, index=pd.RangeIndex(1, episodes + 1, name="episode"))
        return table.dropna(axis="columns", how="all").reset_index()

    def record_video(self, path: str | Path, *, seed: int = 0, overwrite: bool = False) -> Path:
        """Film the first episode of `evaluate` as a .gif, or as an .mp4 if ffmpeg is installed."""
        _check(1, seed)
        path = check_video(Path(path))
        frames: list[np.ndarray] = []

        def film() -> None:
            if len(frames) < MOST_FRAMES:
                frames.append(environment.render())

        with (
            publishing(path.parent, path.name, overwrite=overwrite, exclusive=False) as folder,
            closing(build_environment(self.settings)) as environment,
        ):
            environment.load_statistics(self.wrapper_statistics, frozen=True)
            play(self._learner, self._agent, [environment], 1, seed, film)
            write_video(folder / path.name, frames, environment.seconds_per_decision)
        return path

    def export(self, path: str | Path, *, overwrite: bool = False) -> Path:
        """Save `act`, with its weights, as StableHLO, which `jax.export.deserialize` opens.

        It takes the flattened observation as float32, or the stack of frames as bytes.
        """
        import_extra("flatbuffers", "export")
        path, shape = Path(path), self._closed.spaces.observation_shape
        blank = jax.ShapeDtypeStruct(shape, np.uint8 if len(shape) == 3 else np.float32)
        whole = jax.jit(lambda seen: self._closed.control(self._choose(seen)))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Explicitly requested dtype")  # Of float64 actions.
            exported = jax.export.export(whole, platforms=("cpu", "cuda", "rocm", "tpu"))(blank)
        with publishing(path.parent, path.name, overwrite=overwrite, exclusive=False) as folder:
            (folder / path.name).write_bytes(exported.serialize())
        return path

    @cached_property
    def _choose(self) -> Any:
        if any(name.startswith("observations") for name in self.wrapper_statistics):
            log.warning(
                "The policy learned under NormalizeObservation, and a new wrapper has other "
                "statistics. Use `make_environment()`, or normalise by `wrapper_statistics`."
            )

        def choose(seen: jax.Array) -> jax.Array:
            """An agent that explores a little in evaluation gets its chance from what it sees."""
            bits = jax.lax.bitcast_convert_type(seen.sum(dtype=jnp.float32), jnp.uint32)
            return self._learner.exploit(self._agent, seen[None], jnp.stack([bits, bits]))[0]

        return jax.jit(choose)


def load_policy(run: str | Path, checkpoint: Literal["last", "best"] = "last") -> Policy:
    """The policy of a run folder: the `last` one saved, or the `best` in its evaluations.

    It imports the modules of the run's agent and task, so open only runs that you trust.
    """
    if checkpoint not in ("last", "best"):
        raise unknown_name("checkpoint", str(checkpoint), ("last", "best"))
    settings = recorded_without_lost_interventions(RunFolder(Path(run)).record()["settings"])
    with closing(build_environment(settings)) as environment:
        learner = build_learner(settings, environment.spaces)
    saved, parts = Checkpoints(Path(run)), ("learner/agent", "wrappers", "counters")
    arrays = saved.best() if checkpoint == "best" else saved.required(parts)
    blank = jax.eval_shape(learner.draw, jax.random.key(0))._replace(optimizer={})
    step = int(arrays["counters/decisions"]) * settings.action_repeat
    agent = unpack(arrays, "learner/agent", blank)
    return Policy(settings, step, named(arrays, "wrappers"), learner, agent, environment)


def _check(episodes: int, seed: int) -> None:
    if not 1 <= episodes <= _MOST_EPISODES or seed < 0:
        raise InputError(f"Give 1 to {_MOST_EPISODES} episodes, and a seed of at least 0.")
