"""DrQ's hyperparameters and presets."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from primacy.deep.settings import sac
from primacy.deep.settings.fields import POSITIVE, setting
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Hyperparameters(sac.Hyperparameters):
    initial_temperature: float = setting(0.1, "Weight of the entropy at the start.", POSITIVE)
    entropy_per_dimension: float = setting(-1.0, "Entropy to aim for, for each action dimension.")
    image_size: int = setting(64, "Side of DrQ's square frames, in pixels.", 8, 256)
    shadows: bool = setting(True, "Draw shadows, reflections and fine meshes. It is slow.")
    channels: int = setting(32, "Width of the encoder's first layer.", 1, 1_024)
    encoder_layers: int = setting(4, "DrQ's convolutions. Each doubles the width.", 1, 8)
    feature_size: int = setting(50, "Units in DrQ's bottlenecks.", 2, 16_384)
    shift: int = setting(4, "Augmentation: most pixels by which an image moves.", 0, 32)


class Protocol(NamedTuple):
    steps: int
    action_repeat: int
    reset_every: int


_GROUPS = {
    "cartpole-balance cartpole-balance_sparse finger-spin walker-stand walker-walk": Protocol(
        500_000, 2, 50_000
    ),
    "cartpole-swingup": Protocol(500_000, 8, 200_000),
    "hopper-stand pendulum-swingup": Protocol(1_000_000, 2, 100_000),
    "acrobot-swingup cartpole-swingup_sparse finger-turn_easy finger-turn_hard hopper-hop "
    "quadruped-run quadruped-walk reacher-hard walker-run": Protocol(2_000_000, 2, 200_000),
    "cheetah-run reacher-easy": Protocol(2_000_000, 4, 400_000),
}
PAPER_TASKS = {name: each for names, each in _GROUPS.items() for name in names.split()}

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


PRESETS = {"paper": paper, "small": small}


def check(settings: Settings) -> None:
    if not settings.task.startswith("dmc:"):
        raise InputError(
            f"drq learns control-suite tasks, such as dmc:finger-spin, and not {settings.task}."
        )
