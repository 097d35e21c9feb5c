"""Normalise-and-project (Lyle et al. 2024): weights before a normalisation keep their norm."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.fields import setting
from primacy.errors import InputError
from primacy.progress import log
from primacy.resets.jax.trees import Tree, by_name, name_of


class Memory(NamedTuple):
    """The first Frobenius norm of each normalised layer's weights."""

    norms: dict[str, jax.Array]
    updates: int = 0


@dataclass(frozen=True)
class NormalizeAndProject(Intervention):
    """Normalised layers' weights return to their first norm (Lyle et al. 2024).

    It finds a normalised layer by its `weight`, `norm.scale` and `norm.offset`. Output layers are
    left free, since scaling them would change the values. Growing weights slow learning down, and
    this removes that, so add a schedule with `decay_updates` and `final_learning_rate`.
    """

    project_every_updates: int = setting(100, "Updates between two projections.", 1)

    def init(self, learner: Learner, state: LearnerState) -> Memory:
        arrays = by_name(state.agent.parameters)
        layers = [n.removesuffix(".norm.offset") for n in arrays if n.endswith(".norm.offset")]
        if not layers:
            raise InputError(
                "Normalise-and-project needs normalised layers with a scale and an offset. "
                "For sac and drq, add --layer-norm --actor-layer-norm."
            )
        hidden = dict.fromkeys(
            layer for network in learner.agent.networks for layer in network[:-1]
        )
        if others := [layer for layer in hidden if layer not in layers]:
            log.info(
                "These layers are not normalised, and so not projected: %s.", ", ".join(others)
            )
        return Memory({layer: jnp.linalg.norm(arrays[f"{layer}.weight"]) for layer in layers})

    def due(self, clock: Clock, memory: Memory) -> bool:
        return clock.updates - memory.updates >= self.project_every_updates and not clock.finished

    def apply(self, moment: Moment, memory: Memory) -> tuple[LearnerState, Memory]:
        agent = moment.state.agent
        agent = agent._replace(parameters=project(agent.parameters, memory.norms))
        return moment.state._replace(agent=agent), Memory(memory.norms, moment.clock.updates)


@jax.jit
def project(parameters: Tree, norms: dict[str, jax.Array]) -> Tree:
    """W ← W ‖W₀‖/‖W‖, and scale and offset together return to their first length, √width.

    The bias shrinks with W, so that the normalisation hides the change.
    """
    arrays, factors = by_name(parameters), {}
    for layer, norm in norms.items():
        weight, scale, offset = (
            arrays[f"{layer}.{n}"] for n in ("weight", "norm.scale", "norm.offset")
        )
        factors[f"{layer}.weight"] = factors[f"{layer}.bias"] = norm / jnp.linalg.norm(weight)
        joint = jax.lax.rsqrt((scale**2 + offset**2).mean())
        factors[f"{layer}.norm.scale"] = factors[f"{layer}.norm.offset"] = joint
    return jax.tree.map_with_path(lambda path, x: x * factors.get(name_of(path), 1), parameters)
