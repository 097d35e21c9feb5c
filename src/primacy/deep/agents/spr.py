"""SPR's settings and presets, and those of its successors SR-SPR and BBF."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from primacy.deep.agents.agent import Algorithm, Preset
from primacy.deep.agents.self_predictive import SelfPredictive
from primacy.deep.environments.environment import Spaces
from primacy.deep.interventions.annealing import Annealing
from primacy.deep.interventions.intervention import Intervention
from primacy.deep.replay.frames import FrameReplay
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError


def paper(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Nikishin et al. (2022). The defaults of the hyperparameters are this preset's."""
    return {
        "steps": 100_000,
        "warmup_steps": 2_000,
        "replay_ratio": 2,
        "batch_size": 32,
        "buffer_size": 200_000,
        "n_step": 10,
        "eval_every": 10_000,
        "eval_episodes": 100,
        "reset_every": 20_000,
        "reset_last_layers": 1,
    }


def sr_spr(task: str, action_repeat: int | None) -> dict[str, Any]:
    """D'Oro et al. (2023), in the configuration that was released with BBF."""
    return paper(task, action_repeat) | {
        "replay_ratio": 8,
        "weight_noise": 0,
        "target_rate": 0.005,
        "target_every_updates": 1,
        "act_with_targets": True,
        "reset": "periodic",
        "reset_every": 40_000,
        "reset_unit": "updates",
        "reset_limit": _leaving_a_whole_period,
        "reset_last_layers": None,
        "reset_strength": _shrinking(0.2),
    }


def bbf(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Bigger, Better, Faster (Schwarzer et al. 2023), at the released replay ratio of 2."""
    return sr_spr(task, action_repeat) | {
        "replay_ratio": 2,
        "encoder": "residual",
        "channels": 64,
        "hidden_width": 2_048,
        "weight_decay": 0.1,
        "discount": 0.97,
        "anneal_updates": 10_000,
        "reset_strength": _shrinking(0.5),
    }


def small(task: str, action_repeat: int | None) -> dict[str, Any]:
    """A coarse encoder and a short prediction, to fit one core."""
    return paper(task, action_repeat) | {
        "steps": 8_000,
        "warmup_steps": 1_000,
        "exploration_steps": 1_000,
        "replay_ratio": 1,
        "eval_every": 2_000,
        "eval_episodes": 10,
        "reset_every": 4_000,
        "encoder": "coarse",
        "channels": 16,
        "hidden_width": 128,
        "prediction_depth": 1,
        "prediction_weight": 1,
        "shift": 2,
        "learning_rate": 1e-3,
    }


def vector(task: str, action_repeat: int | None) -> dict[str, Any]:
    """Without images or the prediction loss, for any Gymnasium task with discrete actions."""
    repeat = action_repeat or 1
    return {
        "steps": 20_000 * repeat,
        "warmup_steps": 1_000 * repeat,
        "exploration_steps": 2_000 * repeat,
        "eval_every": 2_000 * repeat,
        "reset_every": 5_000 * repeat,
        "reset_last_layers": 1,
        "batch_size": 64,
        "n_step": 5,
        "encoder": "dense",
        "channels": 64,
        "hidden_width": 128,
        "value_limit": 100,
        "prediction_depth": 0,
        "learning_rate": 1e-3,
        "target_rate": 0.02,
    }


@dataclass(frozen=True, kw_only=True)
class Spr(Algorithm):
    """Its networks are `encoder`, `projection` and `head`, and `transition` and `predictor`.

    SPR is distributional, dueling, double and noisy Q-learning, with n-step returns and prioritised
    replay. A transition model also learns to predict the agent's own features. The presets `paper`,
    `small` and `vector` reset `head`, which holds `value` and `advantage`.

    It differs from the authors' code, whose published scores presumably include these faults:

    - Theirs writes each loss to the priority of a row in the next batch.
    - Theirs misses a terminal at the last of the n steps, and its prediction masks and future
      stacks can cross an episode's start.
    - Their reset clears all of Adam, and ours only the state of what it redraws. For theirs, pass
      `--reset-parameters '*' --reset-strength head=1 0`.
    - Their noisy layers share one key, and stay noisy in evaluation.
    - Their evaluation comes just after a reset, and draws on training's random numbers.
    - Their crop has 8 offsets on each axis, and ours 9, centred.
    - Their SR-SPR and BBF reset the targets from a draw of their own, and count periods in steps.
      Ours share one draw, and count updates from the first.
    """

    discrete: ClassVar[bool] = True
    presets: ClassVar[Mapping[str, Preset]] = {
        "paper": paper,
        "small": small,
        "vector": vector,
        "sr-spr": sr_spr,
        "bbf": bbf,
    }

    encoder: Literal["nature", "coarse", "residual", "dense"] = setting(
        "nature", "SPR's encoder. dense takes vectors, and the others images."
    )
    channels: int = setting(32, "Width of the encoder's first layer.", 1, 1_024)
    hidden_width: int = setting(512, "Units in each hidden layer.", 1, 16_384)
    atoms: int = setting(51, "Points in the distribution of returns.", 2, 1_001)
    value_limit: float = setting(10.0, "The atoms lie between ± this.", above=0)
    clip_rewards: bool = setting(True, "Learn from rewards clipped to [-1, 1].")
    weight_noise: float = setting(0.5, "First scale of the noisy layers; 0 for none.", 0)
    exploration_steps: int = setting(2_001, "Steps after the warm-up in which ε falls.", 1)
    final_exploration: float = setting(0.0, "The ε to which it falls.", 0, 1)
    eval_exploration: float = setting(0.001, "The ε of evaluations.", 0, 1)
    prioritized: bool = setting(True, "Replay transitions with a high loss more often.")
    prediction_depth: int = setting(5, "Decisions that SPR predicts ahead; 0 for none.", 0, 32)
    prediction_weight: float = setting(5.0, "Weight of the prediction loss.", 0)
    shift: int = setting(4, "Augmentation: most pixels by which an image moves.", 0, 32)
    intensity: float = setting(0.05, "Augmentation: spread of an image's brightness.", 0, 0.5)
    learning_rate: float = setting(1e-4, "Adam's step size.", above=0)
    adam_epsilon: float = setting(1.5e-4, "Adam's ε.", above=0)
    weight_decay: float = setting(0.0, "AdamW's decay of the weights, not of the biases.", 0)
    target_rate: float = setting(1.0, "How far the targets follow in one update.", high=1, above=0)
    target_every_updates: int | None = setting(
        None, "Updates between moves of the targets; by default, those of one decision.", 1
    )
    act_with_targets: bool = setting(False, "Choose actions with the target weights.")
    anneal_updates: int = setting(0, "Updates after each reset in which n and γ change.", 0)
    final_n_step: int = setting(3, "The n at which annealing ends.", 1, 1_000)
    final_discount: float = setting(0.997, "The γ at which annealing ends.", 0, below=1)

    def build(self, settings: Settings, spaces: Spaces) -> SelfPredictive:
        target_every = self.target_every_updates or math.ceil(settings.replay_ratio)
        return SelfPredictive(self, spaces, settings.warmup_steps, target_every)

    def check(self, settings: Settings) -> None:
        if settings.task.startswith("atari:") == (self.encoder == "dense"):
            raise InputError(
                f"spr with the {self.encoder} encoder cannot learn {settings.task}. Use --preset "
                "vector for a Gymnasium task with discrete actions, and any other preset for an "
                "Atari game."
            )
        if self.anneal_updates and self.final_n_step > settings.n_step:
            raise InputError(
                f"Annealing shortens n, so final_n_step ({self.final_n_step}) cannot exceed "
                f"n_step ({settings.n_step})."
            )

    def replay(self, settings: Settings, spaces: Spaces) -> FrameReplay:
        return FrameReplay(
            spaces=spaces,
            transitions=settings.buffer_capacity,
            n_step=settings.n_step,
            discount=settings.discount,
            depth=self.prediction_depth,
            blank_start=True,
            prioritized=self.prioritized,
            clip_rewards=self.clip_rewards,
            annealed=self.anneal_updates > 0,
        )

    def interventions(self, settings: Settings) -> dict[str, Intervention]:
        ends = (settings.n_step, self.final_n_step), (settings.discount, self.final_discount)
        return {"annealing": Annealing(self.anneal_updates, *ends)} if self.anneal_updates else {}


def _leaving_a_whole_period(values: dict[str, Any]) -> int | None:
    """No reset but the first comes so late that less than one period is left to recover in."""
    if not values["reset_every"] or values["reset_unit"] != "updates":
        return None
    decisions = (values["steps"] - values["warmup_steps"]) / values.get("action_repeat", 1)
    return max(1, int(decisions * values["replay_ratio"] // values["reset_every"]) - 1)


def _shrinking(strength: float) -> Callable[[dict[str, Any]], list[str]]:
    """The convolutions go part of the way to a fresh draw, and all else the whole way."""

    def strengths(values: dict[str, Any]) -> list[str]:
        parts = ["encoder"] if values.get("prediction_depth") == 0 else ["encoder", "transition"]
        return [f"{part}={strength}" for part in parts]

    return strengths
