"""The arms, which were fixed after pilots on seeds 100 to 102, before seeds 10 to 19 ran.

The pilots looked for a cheap regime in which plain SAC falls behind at a high replay ratio. They
tried eight tasks, high ratios of 32 and 128, and other action repeats and step sizes. They tried no
longer target, no partial reset and no transfer of a buffer.
"""

from dataclasses import dataclass
from typing import Any

from primacy.studies.paper_tasks import SAC
from primacy.sweeps.definition import Sweep

Arm = dict[str, Any]

LOW, LOW_RESETS = "low ratio", "low ratio with resets"
MIDDLE = "middle ratio"
HIGH, HIGH_RESETS = "high ratio", "high ratio with resets"
LONG, LONG_RESETS = "5-step targets", "5-step targets with resets"
LATE, EMPTIED = "fresh with high-ratio buffer", "fresh with empty buffer"
PRIMED, HEIR = "primed", "fresh with primed buffer"
EVERYTHING, LAST_LAYER = "primed then reset", "last layer only"
ACTOR, CRITICS, OPTIMISER_KEPT = "actor only", "critics only", "optimiser kept"


@dataclass(frozen=True)
class Regime:
    """
    Attributes:
        period: Steps between resets. A run has `periods` of them.
        low, middle, high: The settings of each task at the three replay ratios.
    """

    description: str
    preset: str
    period: int
    periods: int
    prime_updates: int
    low: dict[str, Arm]
    middle: dict[str, Arm]
    high: dict[str, Arm]
    settings: Arm


def _small(walker_ratio: int) -> dict[str, Arm]:
    """Cartpole makes a quarter as many decisions, so the two tasks get the same updates."""
    return {
        task: {"action_repeat": n, "warmup_steps": 100 * n, "replay_ratio": walker_ratio * n // 2}
        for task, n in (("dmc:cartpole-swingup", 8), ("dmc:walker-stand", 2))
    }


SMALL = Regime(
    "SAC with the small preset, for 20,000 steps with a warm-up of 100 decisions. The replay "
    "ratios are 4, 8 and 32 on walker-stand, with action repeat 2, and 16, 32 and 128 on "
    "cartpole-swingup, with action repeat 8. Resets come every 5,000 steps, which at the high "
    "ratio is every 80,000 updates. Priming is 50,000 updates, at the middle ratio. The regime "
    "was chosen on other seeds, as one in which resets could show an effect.",
    preset="small",
    period=5_000,
    periods=4,
    prime_updates=50_000,
    low=_small(4),
    middle=_small(8),
    high=_small(32),
    settings={"eval_every": 5_000, "eval_episodes": 5},
)
PAPER = Regime(
    "The paper's SAC on its 10 tasks, for 1M steps at replay ratios 1, 3 and 32. Resets come "
    "every 200,000 steps. Priming is 100,000 updates, at the middle ratio.",
    preset="paper",
    period=200_000,
    periods=5,
    prime_updates=100_000,
    low={task: {"replay_ratio": 1} for task in SAC["tasks"]},
    middle={task: {"replay_ratio": 3} for task in SAC["tasks"]},
    high={task: {"replay_ratio": 32} for task in SAC["tasks"]},
    settings={},
)
ROLES = (
    "A primed agent is reset once, after the first period. Fresh agents learn for one period at "
    "the high ratio. Two of them take the high-ratio agent's place for its last period, with its "
    "buffer or with none. The third gets the primed agent's final buffer."
)


def sweep(regime: Regime) -> Sweep:
    low, middle, high = ({"per_task": each} for each in (regime.low, regime.middle, regime.high))
    period, steps = regime.period, regime.period * regime.periods
    periodic = {"reset_every": period}
    late = high | {"reset_at": steps - period}
    primed = middle | {"prime_updates": regime.prime_updates}
    once = primed | {"reset_at": period}
    at_once = {task: own | {"warmup_steps": 0} for task, own in regime.high.items()}
    arms: dict[str, Arm] = {
        HIGH: high,
        HIGH_RESETS: high | periodic,
        LONG: high | {"n_step": 5},
        LONG_RESETS: high | periodic | {"n_step": 5},
        LATE: late,
        EMPTIED: late | {"reset_clear_buffer": True},
        HEIR: {"per_task": at_once, "buffer_from_arm": PRIMED, "steps": period},
        LOW: low,
        LOW_RESETS: low | periodic,
        MIDDLE: middle,
        PRIMED: primed,
        EVERYTHING: once,
        LAST_LAYER: once | {"reset_last_layers": 1},
        ACTOR: once | {"reset_parameters": ["actor", "temperature"]},
        CRITICS: once | {"reset_parameters": ["critic_*"]},
        OPTIMISER_KEPT: once | {"reset_keep_optimizer": True},
    }
    return Sweep(
        agents=["sac"],
        tasks=list(regime.low),
        seeds=list(range(10, 20)),
        preset=regime.preset,
        settings=regime.settings | {"steps": steps},
        arms=arms,
    )
