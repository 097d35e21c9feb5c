"""A trained policy, loaded from its run folder."""

import math
import warnings
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from primacy.deep.agents.agent import AgentState
from primacy.deep.environments.environment import Environment, Normalizer, NotFiniteError
from primacy.deep.environments.tasks import scores
from primacy.deep.evaluation import Simulators, play
from primacy.deep.learner import Learner, build_environment, build_learner
from primacy.deep.runs.checkpoints import Checkpoints, named, unpack
from primacy.deep.runs.folder import RunFolder
from primacy.deep.settings.configure import recorded_without_lost_interventions
from primacy.deep.settings.settings import Settings
from primacy.deep.tracing import traced
from primacy.deep.video import MOST_FRAMES, check_video, write_video
from primacy.errors import InputError, import_extra, unknown_name
from primacy.outputs import publishing

_MOST_EPISODES = 1_000
_PLATFORMS = "cpu", "cuda", "rocm", "tpu"
_EXPORTABLE = "For a policy that stands alone, train with normalize_observations."


@dataclass(frozen=True)
class Policy:
    """An agent as it acts in evaluation. Get one from `load_policy`.

    Attributes:
        step: The step of training at which it was saved.
        wrapper_statistics: What the task's wrappers carried between episodes, if anything.
    """

    settings: Settings
    step: int
    wrapper_statistics: Mapping[str, np.ndarray]
    _learner: Learner
    _agent: AgentState
    _closed: Environment  # It still converts observations and actions.
    _normalizer: Normalizer
    _done: set[str] = field(default_factory=set)

    def act(self, observation: Any, *, first: bool = False) -> Any:
        """The action for one observation, both in the environment's own form and units.

        Hold it for `settings.action_repeat` steps. DrQ takes one picture at a time, and needs
        `first=True` at the start of an episode. SPR on Atari takes the stack of four frames.

        The policy applies the statistics of Gymnasium's `NormalizeObservation` itself, and any
        `TransformObservation` after it, so give it the observation from before those. A normaliser
        of your own stays in the task: act in `make_environment()`.
        """
        if "make_environment" not in self._done:
            self._require_complete("Act in `policy.make_environment()`, which has them.")
            if self._normalizer.check_first and "act" not in self._done:
                self._normalizer.check_first(observation)
        self._done.add("act")
        try:
            seen = self._closed.observe(self._normalizer(observation), first)
        except (NotFiniteError, KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"This is no observation of {self.settings.task}: {error}") from error
        if seen.shape != (shape := self._closed.spaces.observation_shape):
            raise InputError(f"The policy takes observations of shape {shape}, not {seen.shape}.")
        return self._closed.control(np.asarray(self._choose(seen)))

    def make_environment(self) -> Any:
        """The Gymnasium environment, as training left its wrappers. `act` takes what it gives."""
        environment = build_environment(self.settings)
        environment.take_out_normalizer(self.wrapper_statistics)
        self._done.add("make_environment")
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

        It holds the normalisation and the mapping onto the task's bounds, and needs the `export`
        extra. A task with a normaliser of your own is refused.
        """
        import_extra("flatbuffers", "export")
        self._require_complete(_EXPORTABLE)
        path, exported = Path(path), self._exported()
        with publishing(path.parent, path.name, overwrite=overwrite, exclusive=False) as folder:
            (folder / path.name).write_bytes(exported.serialize())
        return path

    def _exported(self) -> jax.export.Exported:
        shape, raw = self._closed.spaces.observation_shape, self._normalizer.shape
        given = (math.prod(raw),) if raw else shape
        blank = jax.ShapeDtypeStruct(given, np.uint8 if len(given) == 3 else np.float32)

        def whole(observation: jax.Array) -> jax.Array:
            try:
                seen = observation.reshape(raw or shape)
                for step in self._normalizer.steps:
                    seen = traced(step, seen)
                seen = seen.reshape(shape)
            except (AttributeError, TypeError) as error:
                raise InputError(f"JAX cannot trace a wrapper's function. {_EXPORTABLE}") from error
            return self._closed.control(self._choose(seen))

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Explicitly requested dtype")  # Of float64 actions.
            return jax.export.export(jax.jit(whole), platforms=_PLATFORMS)(blank)

    def _require_complete(self, remedy: str) -> None:
        if self._normalizer.incomplete:
            raise InputError(
                f"The observations of {self.settings.task} depend on statistics that a wrapper "
                f"gathered in training, and that the policy cannot apply itself. {remedy}"
            )

    @cached_property
    def _choose(self) -> Any:
        def choose(seen: jax.Array) -> jax.Array:
            """An agent that explores a little in evaluation gets its chance from what it sees."""
            bits = jax.lax.bitcast_convert_type(seen.sum(dtype=jnp.float32), jnp.uint32)
            return self._learner.exploit(self._agent, seen[None], jnp.stack([bits, bits]))[0]

        return jax.jit(choose)


def load_policy(run: str | Path, checkpoint: Literal["last", "best"] = "last") -> Policy:
    """The policy of a run folder: the `last` one saved, or the `best` in its evaluations.

    It imports the modules of the run's agent and task, so open only runs that you trust.

    It also opens the task's simulator once, and closes it.
    """
    if checkpoint not in ("last", "best"):
        raise unknown_name("checkpoint", str(checkpoint), ("last", "best"))
    settings = recorded_without_lost_interventions(RunFolder(Path(run)).record()["settings"])
    saved, parts = Checkpoints(Path(run)), ("learner/agent", "wrappers", "counters")
    arrays = saved.best() if checkpoint == "best" else saved.required(parts)
    statistics = named(arrays, "wrappers")
    with closing(build_environment(settings)) as environment:
        learner = build_learner(settings, environment.spaces)
        normalizer = environment.take_out_normalizer(statistics)
    blank = jax.eval_shape(learner.draw, jax.random.key(0))._replace(optimizer={})
    step = int(arrays["counters/decisions"]) * settings.action_repeat
    agent = unpack(arrays, "learner/agent", blank)
    return Policy(settings, step, statistics, learner, agent, environment, normalizer)


def _check(episodes: int, seed: int) -> None:
    if not 1 <= episodes <= _MOST_EPISODES or seed < 0:
        raise InputError(f"Give 1 to {_MOST_EPISODES} episodes, and a seed of at least 0.")
