"""Can a fresh agent learn from a failed agent's buffer?"""

from typing import Any

from primacy.studies.arms import Design, runner
from primacy.studies.study import Scale
from primacy.sweeps.definition import Sweep

CONTRASTS = [
    ("fresh with primed buffer", "fresh with empty buffer"),
    ("fresh with high-ratio buffer", "fresh with empty buffer"),
    ("fresh with primed buffer", "primed donor"),
    ("fresh with high-ratio buffer", "high-ratio donor"),
]


def design(scale: Scale) -> Design:
    if scale == "small":
        return Design(
            "SAC with the small preset. The donors train for 20,000 steps: one is primed with "
            "50,000 updates, and one has replay ratio 16. Each fresh agent trains for 7,500 "
            "steps at ratio 4, and skips the warm-up if it inherits a buffer.",
            Sweep(
                agents=["sac"],
                tasks=["dmc:walker-walk"],
                seeds=5,
                preset="small",
                settings={"steps": 20_000, "eval_every": 2_500},
                arms=_arms(50_000, 16, fresh={"steps": 7_500}),
            ),
            CONTRASTS,
        )
    return Design(
        "The paper's SAC, for 1M steps. One donor has replay ratio 9, as in the paper, and one is "
        "primed with 100,000 updates. Each fresh agent has ratio 9, and skips the warm-up if it "
        "inherits a buffer. The task and the donors' length are our reading of the paper.",
        Sweep(
            agents=["sac"],
            tasks=["dmc:quadruped-run"],
            seeds=10,
            arms=_arms(100_000, 9, fresh={"replay_ratio": 9}),
        ),
        CONTRASTS,
    )


def _arms(prime_updates: int, ratio: int, fresh: dict[str, Any]) -> dict[str, dict[str, Any]]:
    heir = fresh | {"warmup_steps": 0}
    return {
        "primed donor": {"prime_updates": prime_updates},
        "high-ratio donor": {"replay_ratio": ratio},
        "fresh with primed buffer": heir | {"buffer_from_arm": "primed donor"},
        "fresh with high-ratio buffer": heir | {"buffer_from_arm": "high-ratio donor"},
        "fresh with empty buffer": fresh,
    }


run = runner(design)
