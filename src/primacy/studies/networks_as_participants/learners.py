"""Who plays: tabular controls and networks, which all choose by the same rule."""

from collections.abc import Mapping
from dataclasses import dataclass

from primacy.choice.models.network import NETWORK

PEOPLE = "People"
_RULE = {name: NETWORK.fixed[name] for name in ("inverse_temperature", "exploration")}
_RIC = _RULE | {"learning_rate": 0.4}
_PRIMED, _RESET = {"prime_updates": 1_000}, {"reset_every": 20}


@dataclass(frozen=True)
class Learner:
    """`group` is the panel in which its influence curve is drawn."""

    name: str
    group: str
    model: str
    parameters: Mapping[str, float]
    forgone: bool = False


_TABLES, _RATIOS = "Without a network", "Replay ratio"
_PRIMING, _FORGONE = "Priming and resets", "Forgone payoffs shown"

LEARNERS = (
    Learner("ric", _TABLES, "ric", _RIC),
    Learner("Running mean", _TABLES, "optimistic+running-mean", _RULE),
    Learner("Network, ratio 1", _RATIOS, "network", {"replay_ratio": 1}),
    Learner("Network, ratio 4", _RATIOS, "network", {"replay_ratio": 4}),
    Learner("Network, ratio 16", _RATIOS, "network", {"replay_ratio": 16}),
    Learner("Primed", _PRIMING, "network", _PRIMED),
    Learner("Primed, with resets", _PRIMING, "network", _PRIMED | _RESET),
    Learner("Resets, ratio 4", _PRIMING, "network", _RESET),
    Learner("Resets, ratio 16", _PRIMING, "network", _RESET | {"replay_ratio": 16}),
    Learner("ric, forgone", _FORGONE, "ric", _RIC, forgone=True),
    Learner("Running mean, forgone", _FORGONE, "optimistic+running-mean", _RULE, forgone=True),
    Learner("Network, forgone", _FORGONE, "network", {}, forgone=True),
    Learner("Primed, forgone", _FORGONE, "network", _PRIMED, forgone=True),
)
