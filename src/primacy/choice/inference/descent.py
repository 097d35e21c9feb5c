"""Many small bounded minimisations at once.

Each is a damped quasi-Newton descent in the unit cube. Problems never affect one another, and
one that has converged costs nothing more.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from primacy.choice.inference.likelihood import Surface

TOLERANCE = 2e-5
_MOST_STEPS = 120
_FIRST_DAMPING, _LEAST_DAMPING, _SLIGHT_DAMPING = 10.0, 1e-4, 0.1


class Minima(NamedTuple):
    positions: np.ndarray
    loss: np.ndarray
    converged: np.ndarray


def descend(
    surface: Callable[[np.ndarray, np.ndarray], Surface],
    participants: np.ndarray,
    starts: np.ndarray,
    held: np.ndarray | bool = False,
    enough: np.ndarray | float = -np.inf,
    rival: np.ndarray | float = np.inf,
) -> Minima:
    """Minimise each participant's loss from the matching row of `starts`.

    Coordinates flagged in `held` stay where they start. A descent ends early once its loss is
    below `enough`, or once it has little hope of getting below `rival`.
    """
    positions, here = starts.copy(), surface(participants, starts)
    held, enough = np.broadcast_to(held, starts.shape), np.broadcast_to(enough, len(starts))
    rival = np.broadcast_to(rival, len(starts))
    damping, active = np.full(len(starts), _FIRST_DAMPING), np.arange(len(starts))
    for _ in range(_MOST_STEPS):
        local = Surface(*(each[active] for each in here))
        step = _step(local, positions[active], damping[active], held[active])
        bolder = _step(
            local, positions[active], np.minimum(damping, _SLIGHT_DAMPING)[active], held[active]
        )
        expected = _expected_gain(local, step)
        hope = np.where(damping[active] > _FIRST_DAMPING, expected, _expected_gain(local, bolder))
        going = (np.maximum(hope, expected) > TOLERANCE) | (expected < 0)
        going &= local.loss >= enough[active]
        going &= (local.loss - 30 * np.maximum(hope, expected) < rival[active] + 1) | (expected < 0)
        active, step, expected = active[going], step[going], expected[going]
        if not active.size:
            break
        proposed = np.clip(positions[active] + step, 0, 1)
        there = surface(participants[active], proposed)
        gain = here.loss[active] - there.loss
        damping[active] = _next_damping(damping[active], gain, expected)
        there = there._replace(curvature=_secant(there, step, here.gradient[active]))
        for known, found in zip((positions, *here), (proposed, *there), strict=True):
            known[active[gain > 0]] = found[gain > 0]
    return Minima(positions, here.loss, ~np.isin(np.arange(len(starts)), active))


def _step(at: Surface, positions: np.ndarray, damping: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The damped Newton step. A coordinate that would leave the cube stops on its face."""
    identity = np.eye(positions.shape[1])
    largest = np.abs(at.curvature).max(axis=(1, 2))
    matrix = at.curvature + (damping + 1e-12 * largest)[:, None, None] * identity
    pinned = held | ((positions <= 0) & (at.gradient > 0)) | ((positions >= 1) & (at.gradient < 0))
    step = np.zeros_like(positions)
    for _ in range(2):
        system = np.where(pinned[:, :, None], identity, matrix)
        free = np.linalg.solve(system, np.where(pinned, step, -at.gradient)[..., None])[..., 0]
        step = np.where(pinned, step, np.clip(free, -positions, 1 - positions))
        pinned = pinned | (step != free)
    return step


def _expected_gain(at: Surface, step: np.ndarray) -> np.ndarray:
    return -(step * (at.gradient + _times(at.curvature, step) / 2)).sum(axis=1)


def _next_damping(damping: np.ndarray, gain: np.ndarray, expected: np.ndarray) -> np.ndarray:
    factor = np.select([gain <= 0, gain < expected / 4, gain > expected / 2], [8, 2, 1 / 5], 1)
    return np.maximum(damping * factor, _LEAST_DAMPING)


def _secant(at: Surface, step: np.ndarray, earlier_gradient: np.ndarray) -> np.ndarray:
    """One BFGS update, which corrects the curvature along the last step."""
    change, predicted = at.gradient - earlier_gradient, _times(at.curvature, step)
    found, assumed = (step * change).sum(axis=1), (step * predicted).sum(axis=1)
    usable = (found > 1e-12) & (assumed > 1e-12)

    def outer(vector: np.ndarray, size: np.ndarray) -> np.ndarray:
        return vector[:, :, None] * (vector / np.where(usable, size, np.inf)[:, None])[:, None]

    return at.curvature + outer(change, found) - outer(predicted, assumed)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices * vectors[:, None]).sum(axis=2)
