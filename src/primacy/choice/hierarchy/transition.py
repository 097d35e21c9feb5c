"""The compiled part of sampling: each iteration is some jumps, and a trajectory of NUTS."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from numpyro.infer.hmc_util import (
    IntegratorState,
    build_tree,
    euclidean_kinetic_energy,
    velocity_verlet,
)

from primacy.choice.hierarchy.jumps import jump
from primacy.choice.hierarchy.observations import Observations
from primacy.choice.hierarchy.population import Population
from primacy.choice.hierarchy.transport import Point, Transport

LONGEST = 50
"""The most iterations in one stretch."""
DEEPEST = 9
"""The most doublings of a trajectory."""


class Tuning(NamedTuple):
    """What warm-up learns, for all chains.

    Attributes:
        leash: (D, participants). Where a likelihood is too rugged for NUTS, the precision of a
            normal auxiliary variable that holds the coefficient still during a trajectory.
        archive: Earlier draws of people's coefficients, for `jump`.
    """

    transport: Transport
    leash: Any
    archive: Any


class Control(NamedTuple):
    """What a stretch does.

    Attributes:
        jumps: Metropolis moves before each trajectory.
        depth: The most doublings of a trajectory.
        acceptance: The rate at which the step size aims.
        gains: For each of `LONGEST` iterations, how strongly it corrects the step size.
    """

    iterations: Any
    jumps: Any
    depth: Any
    acceptance: Any
    gains: Any


class Iteration(NamedTuple):
    """A draw, and the next step size.

    Attributes:
        start, gradient: People's coefficients before the trajectory, and the likelihood's there.
    """

    group: Any
    people: Any
    step_size: Any
    start: Any
    gradient: Any
    energy: Any
    diverging: Any
    n_steps: Any
    acceptance_rate: Any


@partial(jax.jit, compiler_options={"xla_cpu_prefer_vector_width": 512})
def advance(
    observations: Observations,
    population: Population,
    tuning: Tuning,
    control: Control,
    point: Point,
    step_size: Array,
    key: Array,
) -> Iteration:
    """The iterations from `point`, along a first axis of length `LONGEST`."""
    # Inverting once here keeps LAPACK, which is slow to call, out of the loop.
    whiten = jnp.linalg.inv(tuning.transport.root)

    def iterate(index: Array, carried: Any) -> Any:
        (group, people), step_size, records = carried
        keys = jax.random.split(jax.random.fold_in(jax.random.wrap_key_data(key), index), 3)
        around = *population.mean_and_spread(group), tuning.archive
        people = jump(observations, *around, people, control.jumps, keys[0])
        given = Point(group, people), whiten @ (group - tuning.transport.centre), step_size
        new = _trajectory(observations, population, tuning, control.depth, *given, *keys[1:])
        step_size *= jnp.exp(control.gains[index] * (new.acceptance_rate - control.acceptance))
        new = new._replace(step_size=step_size)
        records = jax.tree.map(lambda a, b: a.at[index].set(b), records, new)
        return Point(new.group, new.people), step_size, records

    like = Iteration(*point, 0.0, point.people, point.people, 0.0, False, 0, 0.0)
    blank = jax.tree.map(lambda a: jnp.zeros((LONGEST, *jnp.shape(a)), jnp.result_type(a)), like)
    return jax.lax.fori_loop(0, control.iterations, iterate, (point, step_size, blank))[2]


def _trajectory(
    observations: Observations,
    population: Population,
    tuning: Tuning,
    depth: Array,
    last: Point,
    group_scores: Array,
    step_size: Array,
    push: Array,
    turn: Array,
) -> Iteration:
    count, shape, leash = len(last.group), last.people.shape, tuning.leash
    noise = jax.random.normal(push, (count + 2 * last.people.size,))
    momentum, slack = jnp.split(noise, [count + last.people.size])
    post = last.people + slack.reshape(shape) / jnp.sqrt(jnp.where(leash > 0, leash, 1))
    transport = tuning.transport._replace(
        shift=tuning.transport.shift + leash * post,
        curvature=tuning.transport.curvature + jnp.eye(shape[0])[..., None] * leash,
    )

    @jax.jit
    def point(flat: Array) -> tuple[Point, Array]:
        return transport.point(population, Point(flat[:count], flat[count:].reshape(shape)))

    def potential(flat: Array) -> tuple[Array, Array]:
        (_, people), log_prior = point(flat)
        held = jax.lax.stop_gradient(people)
        likelihood, gradient = observations.with_gradient(held)
        likelihood += (gradient * (people - held)).sum()
        return (leash * (people - post) ** 2).sum() / 2 - log_prior - likelihood, gradient

    start = jnp.concatenate([group_scores, transport.scores_of(population, *last).ravel()])
    (energy, gradient), slope = jax.value_and_grad(potential, has_aux=True)(start)
    tree = build_tree(
        velocity_verlet(lambda flat: potential(flat)[0], euclidean_kinetic_energy)[1],
        euclidean_kinetic_energy,
        IntegratorState(start, momentum, energy, slope),
        *(jnp.ones(len(start)), step_size, turn),
        max_tree_depth=(depth, DEEPEST),
    )
    end = point(tree.z_proposal)[0]
    return Iteration(
        group=end.group,
        people=end.people,
        step_size=step_size,
        start=last.people,
        gradient=gradient,
        energy=tree.z_proposal_energy,
        diverging=tree.diverging,
        n_steps=tree.num_proposals,
        acceptance_rate=tree.sum_accept_probs / tree.num_proposals.clip(1),
    )
