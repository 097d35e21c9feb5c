"""The arms. They take the tasks, seeds and regime of `reset-claims`, and had no pilots."""

from dataclasses import replace

from primacy.studies.reset_claims import arms as plain
from primacy.studies.reset_claims.arms import Arm, Regime
from primacy.sweeps.definition import Sweep

NORM, NORM_PRIMED = "sac with LayerNorm", "sac with LayerNorm, primed"
NORM_HIGH = "sac with LayerNorm, high ratio"
NORM_HIGH_RESETS = "sac with LayerNorm, high ratio, resets"
LEAN, LEAN_RESETS = "lean as it is", "lean with resets"
LEAN_PRIMED, LEAN_RESCUED = "lean primed", "lean primed then reset"
HEALTHY, AUTO = "sac healthy", "sac healthy, auto"

ROLES = (
    "LayerNorm is in the critics. Lean has its own defaults, bar the run's length, and the paper's "
    "priming of 100,000 updates. Its one reset comes after the first period. Healthy runs of plain "
    "SAC have the middle ratio, and are twice as long, so that auto can draw several challengers."
)


def sweep(regime: Regime) -> Sweep:
    theirs = plain.sweep(regime)
    norm, period = {"layer_norm": True}, regime.period
    lean: Arm = {"agents": ["lean"], "preset": "paper"}
    primed = lean | {"prime_updates": 100_000}
    longer = {"steps": 2 * period * regime.periods, "eval_every": 2 * period}
    arms = {
        NORM: {**theirs.arms[plain.MIDDLE], **norm},
        NORM_PRIMED: {**theirs.arms[plain.PRIMED], **norm},
        NORM_HIGH: {**theirs.arms[plain.HIGH], **norm},
        NORM_HIGH_RESETS: {**theirs.arms[plain.HIGH_RESETS], **norm},
        LEAN: lean,
        LEAN_RESETS: lean | {"reset_every": period},
        LEAN_PRIMED: primed,
        LEAN_RESCUED: primed | {"reset_at": period},
        HEALTHY: {**theirs.arms[plain.MIDDLE], **longer},
        AUTO: {**theirs.arms[plain.MIDDLE], **longer, "reset": "auto"},
    }
    # A sweep of several agents puts the agent's name before the arm's.
    return replace(theirs, arms={label.partition(" ")[2]: arm for label, arm in arms.items()})
