"""The report of any finished result."""

import importlib
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from primacy.outputs import publishing
from primacy.reports.page import Page, write_page

# The module whose `page(result)` draws each kind of result. It is loaded only when needed.
_DRAWN_BY = {
    "Analysis": "choice.analysis",
    "FitSet": "choice.groups",
    "Comparison": "choice.comparison",
    "Simulation": "choice.simulation",
    "Recovery": "choice.recovery",
    "ScoreSummary": "scores",
    "Diagnosis": "diagnosis",
}


@runtime_checkable
class HasPage(Protocol):
    """A result of a layer above this one, such as a study's, which draws itself."""

    def page(self) -> Page: ...


def report(result: Any, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write `report.html` and its figures under `out`, and return the page's path."""
    with publishing(out, "report.html", overwrite=overwrite) as folder:
        write_page(_page(result), folder / "report.html")
    return Path(out) / "report.html"


def _page(result: Any) -> Page:
    if isinstance(result, HasPage):
        return result.page()
    kind = type(result).__name__
    if kind not in _DRAWN_BY:
        raise TypeError(f"A report needs one of StudyResult, {', '.join(_DRAWN_BY)}; got {kind}.")
    return importlib.import_module(f"primacy.reports.{_DRAWN_BY[kind]}").page(result)
