"""A report as a value, and its one self-contained HTML file. All text is escaped."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from primacy.files import atomic_write, write_text
from primacy.reports.figures import render


@dataclass(frozen=True)
class Plot:
    """A figure, also saved as `figures/NAME.png` and `.pdf`. `name` is never a user's text."""

    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Table:
    frame: pd.DataFrame
    caption: str = ""


@dataclass(frozen=True)
class Notice:
    """A paragraph that the reader must not miss."""

    text: str


Block = str | Notice | Plot | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    title: str
    lead: str
    sections: Sequence[Section]


def with_interval(rows: pd.DataFrame, form: str, value: str, low: str, high: str) -> pd.Series:
    """Each row's value and bounds as text, such as `0.16 (0.10 to 0.22)` for the form `.2f`."""
    texts = (rows[name].map(f"{{:z{form}}}".format) for name in (value, low, high))
    middle, least, most = texts
    return (middle + " (" + least + " to " + most + ")").where(rows[low].notna(), middle)


def write_page(page: Page, path: Path) -> Path:
    """Write the HTML file, with its figures inside it and again in `figures/` beside it."""
    blocks = [block for section in page.sections for block in section.blocks]
    images = {b.name: _save(b, path.parent / "figures") for b in blocks if isinstance(b, Plot)}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("primacy.reports"), autoescape=True, trim_blocks=True
    )
    templates.filters |= {"cell": _cell, "kind": lambda block: type(block).__name__}
    template = templates.get_template("page.html")
    write_text(path, template.render(page=page, images=images, version=version("primacy")))
    return path


def _save(plot: Plot, folder: Path) -> str:
    """Save both files, and return the PNG in base 64."""
    folder.mkdir(exist_ok=True)
    files = {suffix: render(plot.figure, suffix) for suffix in ("png", "pdf")}
    for suffix, content in files.items():
        with atomic_write(folder / f"{plot.name}.{suffix}") as file:
            file.write(content)
    return base64.b64encode(files["png"]).decode()


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Real):
        number = float(value)
        whole = isinstance(value, Integral) or abs(number) >= 10_000
        return f"{number:,.0f}" if whole else f"{number:.4g}"
    return str(value)
