"""The paper's claims, as comparisons of arms. They were fixed together with the arms."""

from primacy.studies.claims import Claim, Topics
from primacy.studies.reset_claims import arms

_GAIN = (arms.HIGH_RESETS, arms.HIGH)
_LOW_GAIN = (arms.LOW_RESETS, arms.LOW)

_CRIPPLES = Claim("Priming cripples SAC", (arms.MIDDLE, arms.PRIMED))
_RESCUES = Claim("One reset helps a primed agent", (arms.EVERYTHING, arms.PRIMED))
_DEGRADES = Claim("A high ratio harms plain SAC", (arms.MIDDLE, arms.HIGH))
_HELPS = Claim("Resets help at a high ratio", _GAIN)

TOPICS: Topics = {
    "Replay ratio": [
        _DEGRADES,
        _HELPS,
        Claim("Resets hurt at a low ratio", (arms.LOW, arms.LOW_RESETS)),
        Claim("The gain from resets grows with the ratio", _GAIN, beyond=_LOW_GAIN),
    ],
    "Target length": [
        # The paper's gains differ by a tenth to a fifth of a return of some 400.
        Claim(
            "Longer targets gain more from resets",
            (arms.LONG_RESETS, arms.LONG),
            beyond=_GAIN,
            smallest=50,
            given=_HELPS,
        ),
    ],
    "The buffer": [
        Claim("A reset must keep the buffer", (arms.LATE, arms.EMPTIED)),
        Claim(
            "A fresh agent beats a failed high-ratio one with its buffer",
            (arms.LATE, arms.HIGH),
            given=_DEGRADES,
        ),
        Claim(
            "A fresh agent beats a primed one with its buffer",
            (arms.HEIR, arms.PRIMED),
            given=_CRIPPLES,
        ),
        Claim("A primed agent's buffer is better than none", (arms.HEIR, arms.EMPTIED)),
    ],
    "Priming and what to reset": [
        _CRIPPLES,
        _RESCUES,
        Claim("The critics matter more than the actor", (arms.CRITICS, arms.ACTOR), given=_RESCUES),
        Claim("All networks beat the critics alone", (arms.EVERYTHING, arms.CRITICS)),
        Claim("All layers beat the last alone", (arms.EVERYTHING, arms.LAST_LAYER)),
        Claim(
            "The optimiser's state can stay",
            (arms.EVERYTHING, arms.OPTIMISER_KEPT),
            denied=True,
            given=_RESCUES,
        ),
    ],
}
