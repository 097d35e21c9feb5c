"""SAC's hyperparameters and presets."""

from dataclasses import dataclass
from typing import Any

from primacy.deep.settings.fields import BELOW_ONE, POSITIVE, setting


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    hidden_width: int = setting(256, "Units in each hidden layer.", 1, 16_384)
    hidden_layers: int = setting(2, "Hidden layers in the actor and in each critic.", 1, 32)
    learning_rate: float = setting(3e-4, "Adam's step size.", POSITIVE)
    target_rate: float = setting(0.005, "How far the targets follow in one update.", POSITIVE, 1)
    initial_temperature: float = setting(1.0, "Weight of the entropy at the start.", POSITIVE)
    entropy_per_dimension: float = setting(-0.5, "Entropy to aim for, for each action dimension.")
    layer_norm: bool = setting(False, "Normalise the critics' hidden layers.")
    dropout: float = setting(0.0, "Share of hidden units dropped in an update.", 0, BELOW_ONE)
    l2: float = setting(0.0, "Add this times the squared norm of the weights to the losses.", 0)


def paper(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Nikishin et al. (2022). The defaults of every setting are this preset's."""
    return {"reset_every": 200_000}


def sr_sac(task: str, action_repeat: int | None) -> dict[str, Any]:
    """D'Oro et al. (2023). The period counts updates, so it follows any other replay ratio."""
    return {
        "replay_ratio": 32,
        "reset": "periodic",
        "reset_every": 2_560_000,
        "reset_unit": "updates",
    }


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """A small agent that learns the easier tasks in a minute on one core."""
    usual = 4 if task.startswith("dmc:cartpole") else 2 if task.startswith("dmc:") else 1
    repeat = action_repeat or usual
    return {
        "action_repeat": repeat,
        "steps": 15_000 * repeat,
        "warmup_steps": 1_000 * repeat,
        "eval_every": 1_000 * repeat,
        "eval_episodes": 3,
        "reset_every": 3_000 * repeat,
        "replay_ratio": 4,
        "batch_size": 64,
        "hidden_width": 64,
        "learning_rate": 1e-3,
    }


def fast(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Our recipe for a good return soon: a small agent that takes large steps."""
    repeat = action_repeat or (4 if task.startswith("dmc:") else 1)
    return small(task, repeat) | {
        "warmup_steps": 250 * repeat,
        "discount": round(0.99**repeat, 3),
        "hidden_width": 128,
        "learning_rate": 2e-3,
        "target_rate": 0.05,
        "initial_temperature": 0.1,
    }


# A preset gives its settings for a task and for the user's action repeat, if they chose one.
PRESETS = {"paper": paper, "small": small, "fast": fast, "sr-sac": sr_sac}
