"""The report of any finished result."""

import importlib
from pathlib import Path
from typing import Any

from primacy.outputs import publishing
from primacy.reports.page import write_page
from primacy.studies.study import STUDIES, StudyResult

# The module whose `page(result)` draws each kind of result. It is loaded only when needed.
_DRAWN_BY = {
    "Analysis": "choice.analysis",
    "Comparison": "choice.comparison",
    "Simulation": "choice.simulation",
    "Recovery": "choice.recovery",
    "ScoreSummary": "scores",
    "Diagnosis": "diagnosis",
}


def report(result: Any, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write `report.html` and its figures under `out`, and return the page's path."""
    kind = type(result).__name__
    if isinstance(result, StudyResult):
        module = f"studies.{STUDIES[result.study]}"
    elif kind in _DRAWN_BY:
        module = _DRAWN_BY[kind]
    else:
        raise TypeError(f"A report needs one of StudyResult, {', '.join(_DRAWN_BY)}; got {kind}.")
    with publishing(out, "report.html", overwrite=overwrite) as folder:
        page = importlib.import_module(f"primacy.reports.{module}").page(result)
        write_page(page, folder / "report.html")
    return Path(out) / "report.html"
