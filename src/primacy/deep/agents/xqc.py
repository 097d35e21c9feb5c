"""XQC (Palenicek et al. 2026): SAC with batch norm, unit weights and categorical critics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import jax

from primacy.deep.agents import agent
from primacy.deep.agents.actor_critic import ActorCritic
from primacy.deep.agents.adam import Adam
from primacy.deep.agents.agent import Algorithm, Parameters, Preset
from primacy.deep.agents.reward_scale import RewardScale
from primacy.deep.agents.value_losses import CrossEntropy
from primacy.deep.environments.environment import Spaces
from primacy.deep.environments.tasks import episode_steps
from primacy.deep.networks.batch_norm import BatchNormPerceptrons
from primacy.deep.networks.gaussian import clipped_log_std
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings


def paper(task: str, action_repeat: int | None) -> dict[str, Any]:
    """The authors' settings. The defaults of the hyperparameters are this preset's."""
    repeat = action_repeat or (2 if task.startswith("dmc:") else 1)
    return {
        "action_repeat": repeat,
        "steps": 1_000_000 // repeat * repeat,
        "warmup_steps": 5_000 * repeat,
        "eval_every": 5_000 * repeat,
        "replay_ratio": 2,
        "discount": lambda _: horizon_discount(episode_steps(task) / repeat),
        "reset_every": 200_000,
    }


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """A small agent, for trying things out on one core."""
    sizes = {"hidden_width": 64, "actor_width": 64, "hidden_layers": 2, "atoms": 51}
    return agent.small(task, action_repeat) | sizes | {"replay_ratio": 2, "learning_rate": 1e-3}


def horizon_discount(decisions: float) -> float:
    """γ = 1 - 5 / T for episodes of T decisions, within [0.95, 0.995].

    >>> horizon_discount(500)
    0.99
    """
    return round(min(max(1 - 5 / decisions, 0.95), 0.995), 6)


def unit_weights(networks: Parameters) -> Parameters:
    """Each unit's incoming weights at length 1. Biases and the norms' parameters are left free."""

    def scaled(x: jax.Array) -> jax.Array:
        return x * jax.lax.rsqrt((x**2).sum(0) + 1e-24) if x.ndim == 2 else x

    return jax.tree.map(scaled, networks)


@dataclass(frozen=True, kw_only=True)
class Xqc(Algorithm):
    """From states. Its networks are `actor`, `critic_1`, `critic_2` and `temperature`.

    Each unit's incoming weights are kept at length 1. Each critic gives a distribution of returns
    over fixed points, its atoms. Rewards are divided by the standard deviation of the running
    discounted return, which outlasts resets.

    Critics and their targets see (s, a) and (s', a') as one batch, and normalise by its moments.
    Running moments serve for acting, for drawing a', and in the critics during the actor's step. A
    reset restarts those of the layers that it redraws. Replay keeps raw rewards, and in
    `metrics.csv`, `value` is in units of `reward_scale`.

    The preset's discount follows the episode's length, which only a registered Gymnasium task
    states. Any other counts as 1,000 steps long. XQC can fail on sparse rewards: the authors' ten
    seeds all score 0 on cartpole-swingup_sparse (quoted).
    """

    presets: ClassVar[Mapping[str, Preset]] = {"paper": paper, "small": small}

    hidden_width: int = setting(512, "Units in each hidden layer of the critics.", 1, 16_384)
    actor_width: int = setting(256, "Units in each hidden layer of XQC's actor.", 1, 16_384)
    hidden_layers: int = setting(4, "Hidden layers in the actor and in each critic.", 1, 32)
    atoms: int = setting(101, "Points in the distribution of returns.", 2, 1_001)
    value_limit: float = setting(5.0, "The atoms lie between ± this.", above=0)
    learning_rate: float = setting(3e-4, "Adam's step size.", above=0)
    final_learning_rate: float = setting(3e-5, "The step size to which it falls.", 0)
    decay_updates: int = setting(1_000_000, "Updates in which it falls; 0 for none.", 0)
    target_rate: float = setting(0.005, "How far the targets follow.", high=1, above=0)
    initial_temperature: float = setting(0.01, "Weight of the entropy at the start.", above=0)
    entropy_per_dimension: float = setting(-0.5, "Entropy to aim for, for each action dimension.")
    actor_every_updates: int = setting(3, "Updates for each step of actor and temperature.", 1)

    def build(self, settings: Settings, spaces: Spaces) -> ActorCritic:
        sizes = self.actor_width, self.hidden_width, self.hidden_layers, self.atoms
        return ActorCritic(
            model=BatchNormPerceptrons(*sizes),
            make_optimizer=Adam(self.learning_rate, self.final_learning_rate, self.decay_updates),
            value_loss=CrossEntropy(self.atoms, self.value_limit),
            projection=unit_weights,
            reward_scale=RewardScale(settings.discount),
            log_std=clipped_log_std,
            actor_every=self.actor_every_updates,
            target_rate=self.target_rate,
            initial_temperature=self.initial_temperature,
            entropy_per_dimension=self.entropy_per_dimension,
        )
