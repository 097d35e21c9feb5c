"""Designs that measure the gain from resets along one setting."""

from collections.abc import Mapping, Sequence
from typing import Any

from primacy.studies.arms import Design
from primacy.studies.paper_tasks import SAC, SPR
from primacy.sweeps.definition import Sweep

_PERIODIC = {"reset": "periodic"}


def small_design(description: str, setting: str, values: Sequence[int]) -> Design:
    sweep = Sweep(
        agents=["sac"],
        tasks=["dmc:walker-walk"],
        seeds=3,
        preset="small",
        settings={"steps": 20_000, "eval_every": 2_500},
        grid={setting: list(values)},
        arms={"no resets": {}, "resets": {"reset_every": 5_000}},
    )
    preamble = "SAC with the small preset, for 20,000 steps, with a full reset every 5,000."
    return Design(f"{preamble} {description}", sweep, _contrasts("", "resets", setting, values))


def paper_design(
    description: str,
    setting: str,
    sac_values: Sequence[int],
    spr_values: Sequence[int],
    published: Mapping[str, float],
    **sac_fixed: Any,
) -> Design:
    sac = SAC | sac_fixed | {"grid": {setting: list(sac_values)}}
    spr = SPR | {"grid": {setting: list(spr_values)}}
    arms = {
        "no resets": sac,
        "resets": sac | _PERIODIC,
        "no head resets": spr,
        "head resets": spr | _PERIODIC,
    }
    contrasts = [
        *_contrasts("sac ", "resets", setting, sac_values),
        *_contrasts("spr ", "head resets", setting, spr_values),
    ]
    preamble = "The paper's SAC on its 10 tasks and its SPR on 26 games, each with its own resets."
    return Design(
        f"{preamble} {description}", Sweep(**SAC, seeds=10, arms=arms), contrasts, published
    )


def _contrasts(agent: str, arm: str, setting: str, values: Sequence[int]) -> list[tuple[str, str]]:
    return [(f"{agent}{arm} {setting}={v}", f"{agent}no {arm} {setting}={v}") for v in values]
