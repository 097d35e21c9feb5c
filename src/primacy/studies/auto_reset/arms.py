"""The benchmark's regimes and methods. An arm is named `REGIME: METHOD`."""

from collections.abc import Mapping, Sequence
from typing import Any

from primacy.studies.arms import Design
from primacy.studies.paper_tasks import SAC
from primacy.studies.study import Scale
from primacy.sweeps.definition import Sweep

Arm = dict[str, Any]
Methods = Mapping[str, Arm]

HEALTHY, PRIMED, HIGH_RATIO = "healthy", "primed", "high ratio"
PLAIN, PERIODIC, AUTO = "no resets", "periodic", "auto"

_SMALL_REGIMES: dict[str, Arm] = {
    HEALTHY: {"replay_ratio": 1},
    PRIMED: {"prime_updates": 50_000},
    HIGH_RATIO: {"replay_ratio": 16},
}
_PAPER_REGIMES: dict[str, Arm] = {
    HEALTHY: {},
    PRIMED: {"prime_updates": 100_000},
    HIGH_RATIO: {"replay_ratio": 32},
}
_SMALL_TASKS = ["dmc:ball_in_cup-catch", "dmc:cartpole-balance"]

# The best periods that benchmarks/auto_reset_tuning.py finds.
_PERIODIC = {HEALTHY: 20_000, PRIMED: 14_000, HIGH_RATIO: 8_000}
_SHRUNK, _TWINS = 8_000, 8_000


def design(scale: Scale) -> Design:
    if scale == "small":
        methods = {regime: _methods(n, _SHRUNK, _TWINS) for regime, n in _PERIODIC.items()}
        sweep = small_sweep(_SMALL_TASKS, range(5), methods)
        description = (
            "SAC with the small preset and action repeat 4, for 40,000 steps. A healthy agent has "
            "replay ratio 1. A primed one has ratio 4, after 50,000 updates on its first 100 "
            "transitions. The high ratio is 16. All settings were tuned on other tasks and seeds. "
            "Periodic resets have a period for each regime, and the rest one setting for all. "
            "At ratio 1, runs this short never pay for a challenger, so there auto does nothing."
        )
    else:
        methods = dict.fromkeys(_PAPER_REGIMES, _methods(200_000, 200_000, 200_000))
        sweep = Sweep(**SAC, seeds=10, arms=_arms(_PAPER_REGIMES, methods, episodes=10))
        description = (
            "The paper's SAC on its 10 tasks, for 1M steps: at replay ratio 1, primed with 100,000 "
            "updates, and at ratio 32. Rivals have the paper's period of 200,000 steps, untuned."
        )
    pairs = [(f"{r}: {m}", f"{r}: {PLAIN}") for r in methods for m in methods[r] if m != PLAIN]
    return Design(description, sweep, pairs)


def small_sweep(tasks: list[str], seeds: Sequence[int], methods: Mapping[str, Methods]) -> Sweep:
    """Small agents, with the given methods in each regime."""
    return Sweep(
        agents=["sac"],
        tasks=tasks,
        seeds=list(seeds),
        preset="small",
        settings={"action_repeat": 4, "steps": 40_000},
        arms=_arms(_SMALL_REGIMES, methods, episodes=4),
    )


def _methods(periodic: int, shrunk: int, twins: int) -> Methods:
    return {
        PLAIN: {},
        PERIODIC: {"reset_every": periodic},
        "shrink and perturb": {"reset_every": shrunk, "reset_strength": 0.5},
        "LayerNorm": {"layer_norm": True},
        "twins": {"reset": "twins", "reset_every": twins},
        AUTO: {"reset": "auto", "reset_eval_episodes": 10},  # Its few handovers get a closer look.
    }


def _arms(regimes: Methods, methods: Mapping[str, Methods], episodes: int) -> dict[str, Arm]:
    arms = {}
    for regime, own in methods.items():
        for method, arm in own.items():
            resets = any(name.startswith("reset") for name in arm)
            measured = {"reset_eval_episodes": episodes} if resets else {}
            arms[f"{regime}: {method}"] = regimes[regime] | measured | arm
    return arms
