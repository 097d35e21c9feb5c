"""What the diagnostics suggest. It rests on what `benchmarks/diagnostics_evidence.py` prints."""

import math
from collections.abc import Mapping
from typing import NamedTuple

EVIDENCE = (
    "The thresholds were fitted to 21 small SAC runs on three tasks, and did not carry over from "
    "task to task. Healthy weights grow in a long run, and gradients scale with the rewards."
)


class Sign(NamedTuple):
    """`record` says whether it predicted that a reset helps. Only those that did can warn."""

    meaning: str
    record: str = "No better than chance"
    threshold: float | None = None


SIGNS = {
    "dormant_excess": Sign("Dormant share, less a fresh network's"),
    "rank_lost": Sign("Share of a fresh network's feature rank that is lost"),
    "weight_growth": Sign("Weight norm over a fresh network's", "Only when extreme", 3.8),
    "gradient_norm": Sign("Gradient norm", "Only when extreme", 6_300),
    "value_error": Sign("Value bias, relative to the values and returns"),
    "probe_gap": Sign("Fitting probe: share left unfitted, less a fresh network's"),
}

_BY_WARNINGS = (
    "That shows no divergence, but does not rule out that a reset helps: it did in 4 of our 15 "
    "small runs like this. A low return predicted that better than any diagnostic, so if yours "
    "has stalled, try a reset on a copy of the run.",
    "One of them is as high as in agents that had diverged, which alone is a weak sign. If the "
    "return has stalled too, try a reset on a copy of the run.",
    "That is how agents looked whose values had diverged, and a reset helped all 5 of our small "
    "runs like this. Unless the return is good, reset the agent and keep its replay buffer.",
)


def advise(signs: Mapping[str, float]) -> str:
    growth, gradient = signs["weight_growth"], signs["gradient_norm"]
    if not math.isfinite(growth):
        return "The weights are not finite. Reset them in full, and lower the learning rate."
    warnings = sum(signs[n] > s.threshold for n, s in SIGNS.items() if s.threshold is not None)
    shown = "was not measured" if math.isnan(gradient) else f"is {gradient:.3g}"
    found = f"The weights are {growth:.1f} times a fresh network's, and the gradient norm {shown}."
    return f"{found} {_BY_WARNINGS[warnings]}"
