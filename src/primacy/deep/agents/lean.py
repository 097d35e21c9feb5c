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
    """100,000 steps, with two updates of the critics and one of the actor for each decision."""
    repeat = action_repeat or (2 if task.startswith("dmc:") else 1)
    return {
        "action_repeat": repeat,
        "steps": 100_000 // repeat * repeat,
        "warmup_steps": 1_000 * repeat,
        "eval_every": 5_000 * repeat,
        "replay_ratio": 2,
        "batch_size": 128,
        "discount": lambda _: horizon_discount(episode_steps(task) / repeat),
        "normalize_observations": True,
        "reset_every": 20_000 * repeat,
    }


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """A shorter run of a smaller agent."""
    sizes = {"hidden_width": 64, "hidden_layers": 2, "replay_ratio": 2}
    return usual(task, action_repeat) | agent.small(task, action_repeat) | sizes


@dataclass(frozen=True, kw_only=True)
class Lean(Algorithm):
    """From states. Its networks are `actor`, `critic_1`, `critic_2` and `temperature`.

    It is a small `xqc`, with RMS norm in place of batch norm, and standardised observations. What
    rewards are divided by is large enough to keep the largest return so far within the atoms, since
    rare rewards would otherwise be cut off.
    """

    presets: ClassVar[Mapping[str, Preset]] = {"paper": usual, "small": small}

    hidden_width: int = setting(128, "Units in each hidden layer.", 1, 16_384)
    hidden_layers: int = setting(3, "Hidden layers in the actor and in each critic.", 1, 32)
    atoms: int = setting(51, "Points in the distribution of returns.", 2, 1_001)
    value_limit: float = setting(5.0, "The atoms lie between ± this.", above=0)
    learning_rate: float = setting(1e-3, "Adam's step size.", above=0)
    target_rate: float = setting(0.02, "How far the targets follow.", high=1, above=0)
    initial_temperature: float = setting(0.01, "Weight of the entropy at the start.", above=0)
    entropy_per_dimension: float = setting(-0.5, "Entropy to aim for, for each action dimension.")
    actor_every_updates: int = setting(2, "Updates for each step of actor and temperature.", 1)

    def build(self, settings: Settings, spaces: Spaces) -> ActorCritic:
        sizes = self.hidden_width, self.hidden_layers
        return ActorCritic(
            model=Perceptrons(*sizes, RmsNorm, RmsNorm, outputs=self.atoms),
            make_optimizer=Adam(self.learning_rate),
            value_loss=CrossEntropy(self.atoms, self.value_limit),
            projection=unit_weights,
            reward_scale=RewardScale(settings.discount, self.value_limit),
            log_std=clipped_log_std,
            actor_every=self.actor_every_updates,
            target_rate=self.target_rate,
            initial_temperature=self.initial_temperature,
            entropy_per_dimension=self.entropy_per_dimension,
        )
