"""Which parts of a reset matter, and would L2 or dropout do as well?"""

from typing import Any

from primacy.studies.arms import Design, runner
from primacy.studies.paper_tasks import DRQ, SAC
from primacy.studies.study import Scale
from primacy.sweeps.definition import Sweep

Arms = dict[str, dict[str, Any]]


def design(scale: Scale) -> Design:
    return _small() if scale == "small" else _paper()


run = runner(design)


def _variations(usual: dict[str, Any], actor: list[str], critics: list[str]) -> Arms:
    return {
        "last layer": usual | {"reset_last_layers": 1},
        "last two layers": usual | {"reset_last_layers": 2},
        "actor only": usual | {"reset_parameters": [*actor, "temperature"]},
        "critics only": usual | {"reset_parameters": critics},
        "optimiser kept": usual | {"reset_keep_optimizer": True},
        "buffer emptied": usual | {"reset_clear_buffer": True},
    }


def _small() -> Design:
    once = {"reset_at": 19_200}
    arms: Arms = {
        "no reset": {},
        "everything": once,
        **_variations(once, ["actor"], ["critic_*"]),
        "three resets": {"reset_at": [19_200, 28_800, 38_400]},
        "L2": {"l2": 1e-3},
        "dropout": {"dropout": 0.1},
    }
    return Design(
        "SAC with the small preset, heavily primed, for 48,000 steps. An arm resets once, at 40% "
        "of the run, unless its name says otherwise. L2 (0.001) and dropout (0.1) replace the "
        "reset, and were not tuned.",
        Sweep(
            agents=["sac"],
            tasks=["dmc:cartpole-swingup"],
            seeds=3,
            preset="small",
            settings={"steps": 48_000, "eval_every": 4_800, "prime_updates": 50_000},
            arms=arms,
        ),
        [(arm, "no reset") for arm in arms if arm != "no reset"],
    )


def _paper() -> Design:
    periodic = DRQ | {"reset": "periodic"}
    resets: Arms = {
        "all above the encoder": periodic,
        **_variations(periodic, ["actor*"], ["critic*"]),
        "one reset": periodic | {"reset_limit": 1},
    }
    ratios, l2, dropout = [1, 9, 32], [1e-4, 5e-4, 1e-3, 5e-3], [0.1, 0.5]
    rivals: Arms = {
        "plain": SAC | {"grid": {"replay_ratio": ratios}},
        "resets": SAC | {"grid": {"replay_ratio": ratios}, "reset": "periodic"},
        "L2": SAC | {"grid": {"replay_ratio": ratios, "l2": l2}},
        "dropout": SAC | {"grid": {"replay_ratio": ratios, "dropout": dropout}},
    }
    endings = {
        "resets": [""],
        "L2": [f" l2={value}" for value in l2],
        "dropout": [f" dropout={value}" for value in dropout],
    }
    contrasts = [(f"drq {arm}", "drq no reset") for arm in resets] + [
        (f"sac {arm} replay_ratio={ratio}{ending}", f"sac plain replay_ratio={ratio}")
        for arm in endings
        for ratio in ratios
        for ending in endings[arm]
    ]
    return Design(
        "The paper's DrQ on its 19 tasks, for the parts of a reset. The paper's SAC on its 10 "
        "tasks, for L2 and dropout over the paper's grids.",
        Sweep(**DRQ, seeds=10, arms={"no reset": DRQ, **resets, **rivals}),
        contrasts,
    )
