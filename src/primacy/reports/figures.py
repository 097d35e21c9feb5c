"""One look for every figure: safe for colour-blind readers, and fit for print."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike

from primacy.reports.fonts import add_fallback_fonts

# The palette of Okabe and Ito.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#777777"
COLOURS = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, GREY)

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A user's label with dollar signs is text.
}


@contextmanager
def panels(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (3.4, 2.7), **sharing: Any
) -> Iterator[tuple[Figure, Any]]:
    """A figure and its flat array of axes, each of `size` inches. Draw inside the `with`."""
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False, **sharing).ravel()


def line_with_band(
    axes: Axes, x: ArrayLike, y: ArrayLike, low: ArrayLike, high: ArrayLike, **line: Any
) -> None:
    (drawn,) = axes.plot(x, y, **line)
    axes.fill_between(x, low, high, color=drawn.get_color(), alpha=0.18, linewidth=0)


def render(figure: Figure, file_format: str) -> bytes:
    """The bytes of a `png` or `pdf` file."""
    content = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # We say so once, with the remedy.
        if add_fallback_fonts(figure):
            matplotlib.rcParams["pdf.fonttype"] = 3  # Type 42 cannot hold OpenType's outlines.
        figure.savefig(content, format=file_format, dpi=170)
    figure.set_layout_engine("none")  # The layout is settled, and costs as much as the drawing.
    return content.getvalue()
