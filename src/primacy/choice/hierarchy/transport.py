"""Coordinates in which the posterior is close to a standard normal one.

Neither the centred form of a hierarchy nor the non-centred one suits everybody: which is better
depends on how much a person's choices say about a parameter. So each person's likelihood is
approximated by a normal one. Given the group, that makes their coefficients normal too, and they
are sampled as standard scores under that distribution. The map is exact whatever the quality of
the approximation, which only decides how fast the chains mix.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from primacy.choice.hierarchy.population import Population


class Point(NamedTuple):
    """A group vector, and everyone's coefficients as (D, participants). Axes may come before."""

    group: Any
    people: Any


class Transport(NamedTuple):
    """The map from standard scores to a `Point`.

    Attributes:
        centre, root: The group vector is `centre + root @ scores`.
        shift, curvature: A person's log-likelihood is near `shift @ b - b @ curvature @ b / 2`.
            They are (D, participants) and (D, D, participants).
    """

    centre: Any
    root: Any
    shift: Any
    curvature: Any

    def point(self, population: Population, scores: Point) -> tuple[Point, Array]:
        """The point at these scores, and the log of its prior density over scores."""
        group = self.centre + self.root @ scores.group
        mean, spread, columns, pivots, solved = self._conditional(population, group)
        deviations = _back_substitute(columns, pivots, solved + scores.people)
        density = population.log_prior(group) - (deviations**2).sum() / 2 - jnp.log(pivots).sum()
        return Point(group, mean + spread * deviations), density

    def scores_of(self, population: Population, group: Array, people: Array) -> Array:
        """The inverse of `point` for people's coefficients."""
        mean, spread, columns, pivots, solved = self._conditional(population, group)
        deviations = (people - mean) / spread
        return pivots * deviations + (columns * deviations).sum(axis=1) - solved

    def _conditional(self, population: Population, group: Array) -> tuple[Array, ...]:
        mean, spread = population.mean_and_spread(group)
        precision = jnp.eye(len(mean))[..., None] + spread[:, None] * self.curvature * spread
        pull = spread * (self.shift - (self.curvature * mean).sum(axis=1))
        return mean, spread, *_cholesky(precision, pull)


def _cholesky(matrix: Array, vector: Array) -> tuple[Array, Array, Array]:
    """For `matrix = L @ L.T`: L's columns below the diagonal, that diagonal, and L⁻¹ `vector`.

    LAPACK would take the people one at a time, which is slower for such small matrices.
    """
    index = jnp.arange(len(matrix))

    def eliminate(left: Any, j: Array) -> Any:
        matrix, vector = left
        pivot = jnp.sqrt(matrix[j, j])
        column, solved = jnp.where(index[:, None] > j, matrix[j] / pivot, 0), vector[j] / pivot
        left = matrix - column[:, None] * column, vector - column * solved
        return left, (column, pivot, solved)

    return lax.scan(eliminate, (matrix, vector), index)[1]


def _back_substitute(columns: Array, pivots: Array, vector: Array) -> Array:
    """L⁻ᵀ `vector`."""

    def solve(known: Array, row: Any) -> Any:
        j, column, pivot, value = row
        return known.at[j].set((value - (column * known).sum(axis=0)) / pivot), None

    rows = jnp.arange(len(vector)), columns, pivots, vector
    return lax.scan(solve, jnp.zeros_like(vector), rows, reverse=True)[0]
