"""DrQ (Kostrikov et al. 2021), as Nikishin et al. (2022) reset it: SAC on shifted images."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import jax

from primacy.deep.agents.actor_critic import ActorCritic
from primacy.deep.agents.agent import Algorithm, Preset
from primacy.deep.agents.sac import ActorCriticSettings
from primacy.deep.environments.camera import CameraEnvironment
from primacy.deep.environments.drq_protocols import PAPER_TASKS, Protocol
from primacy.deep.environments.environment import Environment, Spaces
from primacy.deep.networks.actor_critic import Convolutional
from primacy.deep.networks.augmentation import shift
from primacy.deep.replay.frames import FrameReplay
from primacy.deep.replay.replay import Batch
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings

_ABOVE_THE_ENCODER = ("actor", "critic_*", "temperature")


def paper(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Nikishin et al. (2022), with each task's budget, action repeat and reset interval."""
    name = task.removeprefix("dmc:")
    other = Protocol(2_000_000, 4 if name == "ball_in_cup-catch" else 2, 200_000)
    steps, usual, reset_every = PAPER_TASKS.get(name, other)
    repeat = action_repeat or usual
    return {
        "action_repeat": repeat,
        "steps": steps // repeat * repeat,
        "warmup_steps": 1_000 * repeat,
        "eval_every": 5_000 * repeat,
        "batch_size": 512,
        "buffer_size": 100_000,
        "reset_every": reset_every,
        "reset_parameters": _ABOVE_THE_ENCODER,
    }


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Small, plainly drawn frames and a small agent, with a short horizon, to fit one core."""
    repeat = action_repeat or (8 if task.startswith("dmc:cartpole") else 4)
    return {
        "action_repeat": repeat,
        "steps": 12_000 * repeat,
        "warmup_steps": 500 * repeat,
        "eval_every": 2_000 * repeat,
        "eval_episodes": 5,
        "batch_size": 64,
        "n_step": 3,
        "discount": 0.95,
        "reset_every": 6_000 * repeat,
        "reset_parameters": _ABOVE_THE_ENCODER,
        "image_size": 32,
        "shadows": False,
        "channels": 16,
        "encoder_layers": 3,
        "hidden_width": 128,
        "shift": 1,
        "learning_rate": 1e-3,
        "target_rate": 0.01,
    }


@dataclass(frozen=True)
class RandomShift:
    """One view of s and one of s', each with its own draw."""

    pixels: int

    def __call__(self, batch: Any, key: jax.Array) -> Batch:
        pairs = zip((batch.observation, batch.next_observation), jax.random.split(key), strict=True)
        now, then = (shift(images, each, self.pixels) for images, each in pairs)
        return Batch(now, batch.action, batch.reward, batch.discount, then)


@dataclass(frozen=True, kw_only=True)
class Drq(ActorCriticSettings, Algorithm):
    """Its networks are `encoder`, `critic_bottleneck`, and those of SAC.

    It sees the last three grey frames. Only the critics' loss trains the encoder, which the actor
    reads through a bottleneck of its own. The presets' resets keep only the encoder.

    The authors' code counts its budget in environment steps and its other intervals in decisions.
    Here all count environment steps. Theirs also resets once more after the last evaluation.
    """

    presets: ClassVar[Mapping[str, Preset]] = {"paper": paper, "small": small}

    initial_temperature: float = setting(0.1, "Weight of the entropy at the start.", above=0)
    entropy_per_dimension: float = setting(-1.0, "Entropy to aim for, for each action dimension.")
    image_size: int = setting(64, "Side of DrQ's square frames, in pixels.", 8, 256)
    shadows: bool = setting(True, "Draw shadows, reflections and fine meshes. It is slow.")
    channels: int = setting(32, "Width of the encoder's first layer.", 1, 1_024)
    encoder_layers: int = setting(4, "DrQ's convolutions. Each doubles the width.", 1, 8)
    feature_size: int = setting(50, "Units in DrQ's bottlenecks.", 2, 16_384)
    shift: int = setting(4, "Augmentation: most pixels by which an image moves.", 0, 32)

    def build(self, settings: Settings, spaces: Spaces) -> ActorCritic:
        sizes = self.channels, self.encoder_layers, self.feature_size
        return self.compose(
            Convolutional(self.perceptrons, *sizes), augment=RandomShift(self.shift)
        )

    def environment(self, settings: Settings) -> Environment:
        return CameraEnvironment(super().environment(settings), self.image_size, self.shadows)

    def replay(self, settings: Settings, spaces: Spaces) -> FrameReplay:
        return FrameReplay(
            spaces=spaces,
            transitions=settings.buffer_capacity,
            n_step=settings.n_step,
            discount=settings.discount,
        )
