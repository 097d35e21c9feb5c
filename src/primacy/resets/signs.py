"""The diagnostics as single numbers, and in words.

None has predicted the gain from a reset clearly better than a low return, so there is no advice.
`benchmarks/diagnostics_evidence.py` is the test that one would have to pass.
"""

import math
from collections.abc import Mapping

NO_ADVICE = (
    "These measures do not tell whether a reset would help: in our small runs, none predicted "
    "that clearly better than a low return. To find out, train with and without one, and compare."
)

SIGNS = {
    "dormant_excess": "Dormant share, less a fresh network's",
    "rank_lost": "Share of a fresh network's feature rank that is lost",
    "weight_growth": "Weight norm over a fresh network's",
    "gradient_norm": "Gradient norm",
    "value_error": "Value bias, relative to the values and returns",
    "probe_gap": "Fitting probe: share left unfitted, less a fresh network's",
}


def in_words(measures: Mapping[str, float]) -> str:
    """The fields of a `Diagnostics` in a sentence. What was not measured is left out."""
    if not math.isfinite(measures["weight_norm"]):
        return "The weights are not finite: training has diverged."
    phrases = [
        _phrase(name, value, measures.get(f"fresh_{name}", math.nan))
        for name, value in measures.items()
        if not name.startswith("fresh_") and not math.isnan(value)
    ]
    return f"{', '.join(phrases).capitalize()}. {NO_ADVICE}"


def _phrase(name: str, value: float, fresh: float) -> str:
    twin = "" if math.isnan(fresh) else f" (fresh: {fresh:.3g})"
    return f"{name.replace('_', ' ')} {value:.3g}{twin}"
