"""Soft actor-critic (Haarnoja et al. 2018), in the form that Nikishin et al. (2022) reset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from primacy.deep.agents import agent
from primacy.deep.agents.actor_critic import ActorCritic
from primacy.deep.agents.adam import Adam
from primacy.deep.agents.agent import Algorithm, Preset
from primacy.deep.environments.environment import Spaces
from primacy.deep.networks.actor_critic import Perceptrons
from primacy.deep.networks.dense import LayerNorm
from primacy.deep.networks.networks import Networks
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError


@dataclass(frozen=True, kw_only=True)
class ActorCriticSettings:
    """The settings that SAC and DrQ have in common."""

    hidden_width: int = setting(256, "Units in each hidden layer.", 1, 16_384)
    hidden_layers: int = setting(2, "Hidden layers in the actor and in each critic.", 1, 32)
    learning_rate: float = setting(3e-4, "Adam's step size.", above=0)
    target_rate: float = setting(
        0.005, "How far the targets follow in one update.", high=1, above=0
    )
    initial_temperature: float = setting(1.0, "Weight of the entropy at the start.", above=0)
    entropy_per_dimension: float = setting(-0.5, "Entropy to aim for, for each action dimension.")
    layer_norm: bool = setting(False, "Normalise the critics' hidden layers.")
    actor_layer_norm: bool = setting(False, "Normalise the actor's hidden layers.")
    decay_updates: int = setting(0, "Updates in which the step size falls linearly; 0 for none.", 0)
    final_learning_rate: float = setting(0.0, "The step size to which it falls.", 0)
    dropout: float = setting(0.0, "Share of hidden units dropped in an update.", 0, below=1)
    l2: float = setting(0.0, "Add this times the squared norm of the weights to the losses.", 0)

    @property
    def perceptrons(self) -> Perceptrons:
        critic, actor = (
            LayerNorm if on else None for on in (self.layer_norm, self.actor_layer_norm)
        )
        return Perceptrons(self.hidden_width, self.hidden_layers, critic, actor, self.dropout)

    def compose(self, model: Networks, **parts: Any) -> ActorCritic:
        if self.final_learning_rate and not self.decay_updates:
            raise InputError("final_learning_rate has an effect only with decay_updates.")
        return ActorCritic(
            model=model,
            make_optimizer=Adam(self.learning_rate, self.final_learning_rate, self.decay_updates),
            target_rate=self.target_rate,
            initial_temperature=self.initial_temperature,
            entropy_per_dimension=self.entropy_per_dimension,
            l2=self.l2,
            **parts,
        )


def sr_sac(task: str, action_repeat: int | None) -> dict[str, Any]:
    """D'Oro et al. (2023). The period counts updates, so it follows any other replay ratio.

    The authors' best scores are at ratio 128. Their released trainer goes back to the first weights
    at each reset, where we draw new ones.
    """
    return {
        "replay_ratio": 32,
        "reset": "periodic",
        "reset_every": 2_560_000,
        "reset_unit": "updates",
    }


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """A small agent that learns the easier tasks in a minute on one core."""
    return agent.small(task, action_repeat) | {"hidden_width": 64, "learning_rate": 1e-3}


def fast(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Our recipe for a good return soon: a small agent that takes large steps.

    It was chosen on the tasks of `benchmarks/sac_time_to_return.py` and on walker-stand, where it
    is slower, with seeds 100 and 101. It is untried on hard tasks.
    """
    repeat = action_repeat or (4 if task.startswith("dmc:") else 1)
    return small(task, repeat) | {
        "warmup_steps": 250 * repeat,
        "discount": round(0.99**repeat, 3),
        "hidden_width": 128,
        "learning_rate": 2e-3,
        "target_rate": 0.05,
        "initial_temperature": 0.1,
    }


@dataclass(frozen=True, kw_only=True)
class Sac(ActorCriticSettings, Algorithm):
    """SAC from states. Its networks are `actor`, `critic_1`, `critic_2` and `temperature`.

    The preset `paper` has the defaults of every setting. As in Nikishin et al. (2022), weights
    start orthogonal, log σ = -10 + 6 (1 + tanh u), and every update steps the critics, targets,
    actor and temperature. `small` and `fast` make 15,000 decisions with small networks, at replay
    ratio 4. `sr-sac` has ratio 32, and a full reset every 2,560,000 updates.

    To vary it, subclass it with a frozen dataclass. A field that you declare again keeps your
    default under these presets.
    """

    presets: ClassVar[Mapping[str, Preset]] = {
        "paper": agent.paper,
        "small": small,
        "fast": fast,
        "sr-sac": sr_sac,
    }

    def build(self, settings: Settings, spaces: Spaces) -> ActorCritic:
        """The parts, which `dataclasses.replace` can swap.

        - `model`: The networks, with any running statistics.
        - `make_optimizer`: A function that gives the Optax optimiser of every array.
        - `value_loss`: What the critics' outputs mean, and their loss.
        - `projection`: A function from a dictionary of networks to the same. It is applied when
          they are drawn, and after each of their steps.
        - `augment`: A function of a batch and a key, which gives the batch to learn from.
        - `reward_scale`: What sampled rewards are divided by, or None.
        - `actor_every`: Updates for each step of the actor and the temperature.
        - `log_std`: The function that bounds the actor's log σ.
        """
        return self.compose(self.perceptrons)
