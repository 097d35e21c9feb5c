"""What the diagnostics suggest."""

from typing import NamedTuple

EVIDENCE = ""


class Sign(NamedTuple):
    meaning: str
    threshold: float | None
    record: str


SIGNS = {
    "dormant_excess": Sign("Dormant share, less a fresh network's", None, ""),
    "rank_lost": Sign("Share of a fresh network's feature rank that is lost", None, ""),
    "weight_growth": Sign("Weight norm over a fresh network's", None, ""),
    "gradient_norm": Sign("Gradient norm", None, ""),
    "value_error": Sign("Value bias, relative to the values and returns", None, ""),
    "probe_gap": Sign("Fitting probe: share left unfitted, less a fresh network's", None, ""),
}


def advise(signs: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in signs.items())
