"""`check_intervention`."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from primacy.deep.agents.agent import AgentState
from primacy.deep.conformance.checking import Check, run_checks, short_run
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.runs.checkpoints import Checkpoints
from primacy.deep.settings.settings import Settings
from primacy.deep.training import train
from primacy.errors import InputError
from primacy.resets.jax.trees import by_name

_MOST_IN_A_ROW = 1_000


def check_intervention(
    intervention: Any = None,
    agent: Any = "sac",
    task: str | None = None,
    preset: str = "small",
    **overrides: Any,
) -> list[str]:
    """Try an intervention in a run of 300 decisions, and return the checks that it passed.

    The arguments are those of `configure`, and every intervention that they turn on is checked.
    An `InputError` names the first check that fails, and what to do about it.

    It fails one that never falls due, stays due for ever, changes the form of its memory, or ends
    differently when it is stopped and resumed.
    """
    own = {} if intervention is None else {"interventions": [intervention]}
    settings = short_run(agent, task, preset, own | overrides)
    if not (names := list(settings.built_interventions())):
        raise InputError("These settings turn no intervention on.")
    with tempfile.TemporaryDirectory() as folder:
        return run_checks(
            ", ".join(names).replace("own/", ""), _CHECKS, _Trial(settings, Path(folder))
        )


@dataclass
class _Trial:
    settings: Settings
    folder: Path
    steps: dict[str, list[int]] = field(default_factory=dict)  # At which each was applied.

    def train(self, name: str, stop_at: int | None = None) -> None:
        """With new instances, as in a new process."""
        built = self.settings.replace().built_interventions()
        watched = {n: _Watched(each, self.steps.setdefault(n, [])) for n, each in built.items()}
        plain = self.settings.without_interventions().replace(buffer_from=None)
        ours = plain.built_interventions()  # Those of the agent stay on.
        chosen = {n.replace("/", " "): x for n, x in watched.items() if n not in ours}
        self.steps = {n: steps for n, steps in self.steps.items() if n not in ours}
        stop = _Stop(stop_at)
        try:
            train(plain, self.folder / name, interventions=chosen | {"stop": stop})
        except KeyboardInterrupt:
            if stop.steps:  # The user's own Ctrl-C.
                raise


class _Stop(Intervention):
    def __init__(self, step: int | None) -> None:
        self.steps = [step]

    def init(self, learner: Learner, state: LearnerState) -> int:
        return 0

    def due(self, clock: Clock, memory: int) -> bool:
        return clock.step in self.steps

    def apply(self, moment: Moment, memory: int) -> tuple[LearnerState, int]:
        self.steps.clear()
        raise KeyboardInterrupt


class _Watched(Intervention):
    def __init__(self, watched: Intervention, applied_at: list[int]) -> None:
        self._inner, self._steps = watched, applied_at

    def init(self, learner: Learner, state: LearnerState) -> Any:
        return self._inner.init(learner, state)

    def due(self, clock: Clock, memory: Any) -> bool:
        return self._inner.due(clock, memory)

    def behaviour_agent(self, memory: Any) -> AgentState | None:
        return self._inner.behaviour_agent(memory)

    def apply(self, moment: Moment, memory: Any) -> tuple[LearnerState, Any]:
        self._steps.append(moment.clock.step)
        if self._steps[-_MOST_IN_A_ROW:] == [moment.clock.step] * _MOST_IN_A_ROW:
            raise InputError("It stays due for ever. The memory that `apply` gives must end that.")
        before = _form({"state": moment.state, "memory": memory})
        state, memory = self._inner.apply(moment, memory)
        after = _form({"state": state, "memory": memory})
        if changed := [name for name in before | after if before.get(name) != after.get(name)]:
            raise InputError(
                f"`apply` turns {changed[0]} from {before.get(changed[0])} into "
                f"{after.get(changed[0])}. A checkpoint is read into the form that `init` gives."
            )
        return state, memory


def _form(tree: Any) -> dict[str, Any]:
    arrays = jax.Array | np.ndarray
    return {n: x.shape if isinstance(x, arrays) else () for n, x in by_name(tree).items()}


def _runs(trial: _Trial) -> Iterator[str]:
    trial.train("whole")
    yield from ()


def _falls_due(trial: _Trial) -> Iterator[str]:
    if not all(trial.steps.values()):
        yield f"it is never due in {trial.settings.steps} steps. Shorten its period."


def _resumes(trial: _Trial) -> Iterator[str]:
    s, first = trial.settings, min(min(steps) for steps in trial.steps.values())
    stops = {first, *(s.decisions * part // 7 * s.action_repeat for part in (3, 5, 6))}
    for step in [*sorted(stops - {s.steps}), None]:
        trial.train("cut", step)
    parts = ("learner", "replay", "interventions")
    whole, cut = (Checkpoints(trial.folder / name).required(parts) for name in ("whole", "cut"))
    for name in (name for name in whole if whole[name].tobytes() != cut[name].tobytes()):
        yield f"{name} differs. Keep all that changes in the memory, and draw from `moment.key`."


_CHECKS: dict[str, Check] = {
    "a run with it ends, and state and memory keep their form": _runs,
    "it falls due": _falls_due,
    "a run that is stopped and resumed ends as an unbroken one": _resumes,
}
