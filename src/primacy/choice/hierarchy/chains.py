"""Chains that run side by side, in stretches that survive an interruption."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from primacy.choice.hierarchy.observations import Observations
from primacy.choice.hierarchy.population import Population
from primacy.choice.hierarchy.transition import LONGEST, Control, Iteration, Tuning, advance
from primacy.choice.hierarchy.transport import Point
from primacy.choice.inference.resuming import keep, recall
from primacy.choice.models.lanes import in_threads
from primacy.choice.models.stepping import double_precision

_CHECKPOINT_FORMAT = 1


class Phase(NamedTuple):
    """Iterations under one tuning. The fields are those of `Control`.

    Attributes:
        gain: How strongly the first iteration corrects the step size. Later ones do so less.
        most_diverging: The phase ends early once more trajectories than this have diverged.
    """

    iterations: int
    jumps: int
    depth: int
    acceptance: float = 0.8
    gain: float = 0.0
    most_diverging: float = np.inf


@dataclass
class Chains:
    """Where the chains stand. Every array has them along its first axis.

    A finished stretch is kept under a name that follows from all that led to it. So a run resumes
    by starting again, and finding its stretches. The very first is always computed, since its
    result identifies the data and the equations, whatever they are called.
    """

    observations: Observations
    population: Population
    point: Point
    step_size: np.ndarray
    random: np.random.Generator
    checkpoints: Path | None
    past: bytes = b""

    def run(self, tuning: Tuning, phase: Phase, report: Callable[[float], None]) -> Iteration:
        """The phase's iterations as (chains, iterations, ...), with the group in its own units."""
        parts = []
        for done in range(0, phase.iterations, LONGEST):
            gains = phase.gain / (1 + (done + np.arange(LONGEST)) / 2) ** 0.6
            count = min(LONGEST, phase.iterations - done)
            control = Control(count, phase.jumps, phase.depth, phase.acceptance, gains)
            part = self._stretch(tuning, control)
            self.point = Point(part.group[:, -1], part.people[:, -1])
            self.step_size = part.step_size[:, -1]
            parts.append(part)
            report(count)
            if sum(each.diverging.sum() for each in parts) > phase.most_diverging:
                break
        return jax.tree.map(lambda *each: np.concatenate(each, axis=1), *parts)

    def _stretch(self, tuning: Tuning, control: Control) -> Iteration:
        keys = self.random.integers(2**32, size=(len(self.step_size), 2), dtype=np.uint32)
        asked = b"".join(np.asarray(each).tobytes() for each in (*control, keys, self.step_size))
        name = hashlib.sha256(self.past + asked).hexdigest()[:32]
        path = self.checkpoints and self.checkpoints / f"nuts-v{_CHECKPOINT_FORMAT}-{name}.npz"
        if path and self.past and (saved := recall(path, Iteration._fields)):
            found = Iteration(*saved)
        else:
            found = self._compute(tuning, control, keys)
            if path and self.past:
                keep(path, found._asdict())
        self.past = name.encode() + found.energy.tobytes() + found.people[:, -1].tobytes()
        return found

    def _compute(self, tuning: Tuning, control: Control, keys: np.ndarray) -> Iteration:
        def one(chain: int, control: Control = control) -> Any:
            point = Point(*(each[chain] for each in self.point))
            given = tuning, control, point, self.step_size[chain], keys[chain]
            with double_precision():
                records = advance(self.observations, self.population, *given)
                return [np.array(np.asarray(each)[: control.iterations]) for each in records]

        if not self.past:
            one(0, control._replace(iterations=0))  # Compile once, not once a thread.
        found = Iteration(*map(np.stack, zip(*in_threads(one, range(len(keys))), strict=True)))
        is_tuning = control.gains.any() or not control.depth
        return found if is_tuning else found._replace(start=found.energy, gradient=found.energy)
