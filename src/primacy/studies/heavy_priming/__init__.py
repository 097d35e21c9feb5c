"""Does overtraining on the first 100 transitions cripple SAC, and does a reset rescue it?"""

from primacy.studies.arms import Design, runner
from primacy.studies.study import Scale
from primacy.sweeps.definition import Sweep

CONTRASTS = [("primed", "plain"), ("primed then reset", "primed"), ("primed then reset", "plain")]

_PRIMED = {"prime_updates": 50_000}
_LENGTHS = {"dmc:cartpole-swingup": 48_000, "dmc:walker-stand": 30_000}


def small_sweep(lengths: dict[str, int], seeds: int) -> Sweep:
    """The three arms with small agents, on tasks of the given lengths in steps."""
    resets = {task: {"reset_at": steps * 2 // 5} for task, steps in lengths.items()}
    return Sweep(
        agents=["sac"],
        tasks=list(lengths),
        seeds=seeds,
        preset="small",
        per_task={task: {"steps": n, "eval_every": n // 10} for task, n in lengths.items()},
        arms={"plain": {}, "primed": _PRIMED, "primed then reset": _PRIMED | {"per_task": resets}},
    )


def design(scale: Scale) -> Design:
    if scale == "small":
        return Design(
            "SAC with the small preset. Priming is 50,000 updates on the first 100 transitions. "
            "The reset is a single full one at 40% of the run, and keeps the buffer.",
            small_sweep(_LENGTHS, seeds=5),
            CONTRASTS,
        )
    primed = {"prime_updates": 100_000}
    return Design(
        "The paper's SAC at replay ratio 1, for 1M steps. Priming is 100,000 updates on the first "
        "100 transitions. The third arm is not in the paper: it resets every 200,000 steps.",
        Sweep(
            agents=["sac"],
            tasks=["dmc:quadruped-run"],
            seeds=10,
            arms={
                "plain": {},
                "primed": primed,
                "primed then reset": primed | {"reset": "periodic"},
            },
        ),
        CONTRASTS,
    )


run = runner(design)
