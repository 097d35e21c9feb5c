"""A small actor-critic for one CPU core: XQC's parts, with RMS norm in place of batch norm."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from primacy.deep.agents import agent
from primacy.deep.agents.actor_critic import ActorCritic
from primacy.deep.agents.adam import Adam
from primacy.deep.agents.agent import Algorithm, Preset
from primacy.deep.agents.reward_scale import RewardScale
from primacy.deep.agents.value_losses import CrossEntropy
from primacy.deep.agents.xqc import horizon_discount, unit_weights
from primacy.deep.environments.environment import Spaces
from primacy.deep.environments.tasks import episode_steps
from primacy.deep.networks.actor_critic import Perceptrons
from primacy.deep.networks.dense import RmsNorm
from primacy.deep.networks.gaussian import clipped_log_std
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings


def usual(task: str, action_repeat: int | None) -> dict[str, Any]:
    """100,000 steps, with four updates for each decision."""
    repeat = action_repeat or (2 if task.startswith("dmc:") else 1)
    return {
        "action_repeat": repeat,
        "steps": 100_000 // repeat * repeat,
        "warmup_steps": 1_000 * repeat,
        "eval_every": 5_000 * repeat,
        "replay_ratio": 4,
        "batch_size": 128,
        "discount": lambda _: horizon_discount(episode_steps(task) / repeat / 2),
        "normalize_observations": True,
        "reset_every": 20_000 * repeat,
    }


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """A shorter run of a smaller agent."""
    sizes = {"hidden_width": 64, "hidden_layers": 2, "replay_ratio": 2}
    return usual(task, action_repeat) | agent.small(task, action_repeat) | sizes


@dataclass(frozen=True, kw_only=True)
class Lean(Algorithm):
    """From states. Its networks are `actor`, `critic_1` and `temperature`.

    It is a small `xqc`, with RMS norm in place of batch norm, and standardised observations. It has
    one critic, takes larger steps and looks half as far ahead: γ = 1 - 10 / T for episodes of T
    decisions. What rewards are divided by is large enough to keep the largest return so far within
    the atoms, since rare rewards would otherwise be cut off.
    """

    presets: ClassVar[Mapping[str, Preset]] = {"paper": usual, "small": small}

    hidden_width: int = setting(128, "Units in each hidden layer.", 1, 16_384)
    hidden_layers: int = setting(3, "Hidden layers in each critic.", 1, 32)
    actor_layers: int = setting(2, "Hidden layers in lean's actor.", 1, 32)
    critics: int = setting(1, "With 2, lean heeds the lower estimate of two critics.", 1, 2)
    atoms: int = setting(51, "Points in the distribution of returns.", 2, 1_001)
    value_limit: float = setting(5.0, "The atoms lie between ± this.", above=0)
    learning_rate: float = setting(2e-3, "Adam's step size.", above=0)
    final_learning_rate: float = setting(3e-4, "The step size to which it falls.", 0)
    decay_updates: int = setting(200_000, "Updates in which it falls; 0 for none.", 0)
    target_rate: float = setting(0.05, "How far the targets follow.", high=1, above=0)
    initial_temperature: float = setting(0.01, "Weight of the entropy at the start.", above=0)
    entropy_per_dimension: float = setting(-0.5, "Entropy to aim for, for each action dimension.")
    actor_every_updates: int = setting(3, "Updates for each step of actor and temperature.", 1)

    def build(self, settings: Settings, spaces: Spaces) -> ActorCritic:
        return ActorCritic(
            model=Perceptrons(
                self.hidden_width,
                self.hidden_layers,
                critic_norm=RmsNorm,
                actor_norm=RmsNorm,
                outputs=self.atoms,
                critic_count=self.critics,
                actor_depth=self.actor_layers,
            ),
            make_optimizer=Adam(self.learning_rate, self.final_learning_rate, self.decay_updates),
            value_loss=CrossEntropy(self.atoms, self.value_limit),
            projection=unit_weights,
            reward_scale=RewardScale(settings.discount, self.value_limit),
            log_std=clipped_log_std,
            actor_every=self.actor_every_updates,
            target_rate=self.target_rate,
            initial_temperature=self.initial_temperature,
            entropy_per_dimension=self.entropy_per_dimension,
        )
