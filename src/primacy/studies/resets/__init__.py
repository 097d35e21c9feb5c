"""The headline comparison: SAC, DrQ and SPR, each with and without its resets."""

from pathlib import Path
from typing import Any

import pandas as pd

from primacy.deep.environments.random_play import random_returns
from primacy.deep.environments.tasks import scores
from primacy.studies.arms import Design, Executor, compare_arms
from primacy.studies.paper_tasks import DRQ, SAC, SPR
from primacy.studies.study import Scale, Tables
from primacy.sweeps.definition import Sweep
from primacy.sweeps.plan import plan_runs

# Quoted from the paper, which gives SAC's best replay ratio with resets and its best without.
PUBLISHED = {
    "IQM of sac no resets replay_ratio=1": 501,
    "IQM of sac resets replay_ratio=32": 656,
    "IQM of drq no head resets": 569,
    "IQM of drq head resets": 762,
    "IQM of spr no last-layer resets": 0.380,
    "IQM of spr last-layer resets": 0.478,
}

_RESETS = {"sac": "resets", "drq": "head resets", "spr": "last-layer resets"}
_RANDOM_EPISODES = 20

Arm = dict[str, Any]

_SMALL: list[Arm] = [
    {
        "agents": ["sac"],
        "tasks": ["dmc:walker-walk"],
        "eval_every": 3_000,
        "grid": {"replay_ratio": [32]},
    },
    {"agents": ["drq"], "tasks": ["dmc:walker-stand"]},
    {"agents": ["spr"], "tasks": ["atari:Assault"]},
]


def design(scale: Scale) -> Design:
    if scale == "small":
        return Design(
            "Each agent has its small preset, one task and three seeds. SAC, at replay ratio 32, "
            "resets everything four times. Half-way through, DrQ resets all that lies above its "
            "encoder, and SPR its last layer.",
            Sweep(**SAC, seeds=3, preset="small", arms=_arms(_SMALL)),
            _contrasts([32]),
        )
    arms = _arms([SAC | {"grid": {"replay_ratio": [1, 32]}}, DRQ, SPR])
    arms["no last-layer resets"]["seeds"], arms["last-layer resets"]["seeds"] = 49, 32
    return Design(
        "The paper's agents, tasks and budgets, with as many seeds as its released curves have. "
        "SAC resets everything, at replay ratios 1 and 32. DrQ resets all that lies above its "
        "encoder, and SPR its last layer.",
        Sweep(**SAC, seeds=10, arms=arms),
        _contrasts([1, 32]),
        PUBLISHED,
    )


def run(
    out: Path, scale: Scale, *, executor: Executor = "local", overwrite: bool = False
) -> Tables:
    chosen = design(scale)
    tables = compare_arms(chosen, out, scale, executor, overwrite)
    return tables | ({"random": _random_play(chosen.sweep, out)} if scale == "small" else {})


def _arms(families: list[Arm]) -> dict[str, Arm]:
    arms: dict[str, Arm] = {}
    for family in families:
        name = _RESETS[family["agents"][0]]
        arms |= {f"no {name}": dict(family), name: family | {"reset": "periodic"}}
    return arms


def _contrasts(sac_ratios: list[int]) -> list[tuple[str, str]]:
    endings = {"sac": [f" replay_ratio={ratio}" for ratio in sac_ratios], "drq": [""], "spr": [""]}
    return [
        (f"{agent} {name}{ending}", f"{agent} no {name}{ending}")
        for agent, name in _RESETS.items()
        for ending in endings[agent]
    ]


def _random_play(sweep: Sweep, out: Path) -> pd.DataFrame:
    """What uniformly random actions score on each task, in the unit of its curves."""
    repeats = {run.settings.task: run.settings.action_repeat for run in plan_runs(sweep, out)}
    rows = []
    for task, repeat in repeats.items():
        columns = pd.DataFrame(
            scores(task, r) for r in random_returns(task, repeat, _RANDOM_EPISODES)
        )
        score = columns.get("human_normalized", columns["return"])
        rows.append((task, score.mean(), score.sem(), len(score)))
    return pd.DataFrame(rows, columns=["task", "score", "standard_error", "episodes"])
