"""A search without gradients, for where choice is nearly deterministic.

There the likelihood is a staircase in the learning parameters. Its lowest steps are narrow, and
they tend to run along one axis. So a population of good points, spread over the cells of a grid,
has children at many distances on each axis, while the grid gets finer.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

# For each generation: the side of the grid's cells, the number of parents, and how far above a
# participant's best loss their population may lie and still go on.
_GENERATIONS = (
    (0.1, 16, 100),
    (0.04, 16, 35),
    (0.02, 32, 20),
    (0.01, 32, 12),
    (0.006, 32, 8),
    (0.004, 32, 5),
    (0.002, 16, 4),
    (0.001, 8, 3),
)
_SURVIVORS = 256


def evolve(
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray],
    points: np.ndarray,
    rival: np.ndarray,
    rugged: np.ndarray,
    generations: int,
    random: Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The best points that come of `points`, and their losses, from the lowest up.

    Args:
        loss: Of some of the populations, by number, at (populations, count, dimensions) points.
        points: The first generation. Each later one is as large.
        rival: For each population, the best loss that is known elsewhere.
        rugged: Flags for the axes along which there are steps.
    """
    going, children = np.arange(len(points)), np.arange(points.shape[1])
    points, losses = _fittest(points, loss(going, points))
    for side, count, margin in _GENERATIONS[:generations]:
        going = going[losses[going, 0] < rival[going] + margin]
        if not going.size:
            break
        parents = _best_of_cells(points[going], rugged, side, count)
        born = mutate(parents[:, children % count], rugged, side, random)
        points[going], losses[going] = _fittest(
            np.hstack([points[going], born]), np.hstack([losses[going], loss(going, born)])
        )
    return points, losses


def mutate(points: np.ndarray, rugged: np.ndarray, side: float, random: Generator) -> np.ndarray:
    """Steps of a tenth of a cell to tens of cells. Every population takes the same ones."""
    shape = points.shape[1:]
    sizes = np.minimum(side * 10 ** random.uniform(-1, 1.5, shape), 0.3)
    # A child either tries another step of the staircase, or the other axes on its parent's step.
    climbs = random.random((shape[0], 1)) > max(0.1, 3 * side)
    sizes = np.where(rugged, sizes * climbs, 0.08 * ~climbs)
    moved = points + sizes * random.normal(size=shape)
    # A rate can act right up to 0 and not on it, so most steps past a bound end just inside it.
    near = 10 ** random.uniform(-4, -1.5, shape) * (random.random(shape) < 0.7) * rugged
    return np.where(moved < 0, near, np.where(moved > 1, 1 - near, moved))


def ranking(losses: np.ndarray) -> np.ndarray:
    """The order of the losses, in which rounding errors do not decide between equals."""
    return (losses + 1e-9).round(6).argsort(axis=-1, kind="stable")


def _fittest(points: np.ndarray, losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, order = np.arange(len(points))[:, None], ranking(losses)[:, :_SURVIVORS]
    return points[rows, order], losses[rows, order]


def _best_of_cells(ranked: np.ndarray, axes: np.ndarray, side: float, count: int) -> np.ndarray:
    """The first `count` points that are each the first in their cell."""
    rows = np.arange(len(ranked))[:, None]
    cells = (ranked[..., axes] / side).astype(np.int64) @ 1009 ** np.arange(axes.sum())
    by_cell = cells.argsort(axis=1, kind="stable")
    repeated = np.empty(cells.shape, bool)
    repeated[rows, by_cell] = np.diff(cells[rows, by_cell], prepend=-1) == 0
    return ranked[rows, repeated.argsort(axis=1, kind="stable")[:, :count]]
