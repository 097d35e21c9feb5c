"""Fonts for the characters that matplotlib's own lacks, such as those of Japanese names.

Latin, Greek, Cyrillic, Hebrew, Arabic, Chinese, Japanese and Korean names are drawn as installed.
Other scripts need the system's fonts.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from matplotlib import font_manager, get_cachedir
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from primacy.progress import log

_USUAL = "DejaVu Sans"
_CJK_PACKAGE = "noto-cjk-sans-jp-regular"  # It has Chinese and Korean too.
_CJK_FILE = "noto_cjk_sans_jp_regular/NotoSansCJKjp-Regular.otf"


def add_fallback_fonts(figure: Figure) -> bool:
    """Let texts fall back on fonts that have their characters. Says whether any needed to."""
    for axes in figure.axes:  # Ticks get their labels only when asked, or drawn.
        axes.get_xticklabels(), axes.get_yticklabels()
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    characters = {each for text in texts for each in text.get_text() if each.isprintable()}
    families = _families_with(frozenset(characters))
    for text in texts if families else ():
        text.set(fontfamily=[_USUAL, *families], fontweight="normal")  # Ours has no bold.
    return bool(families)


@cache
def _families_with(characters: frozenset[str]) -> tuple[str, ...]:
    lacking = _lacking(font_manager.findfont(_USUAL), characters)
    families = []
    for family, file in _installed().items() if lacking else ():
        if (still := _lacking(file, lacking)) != lacking:
            families.append(family)
        if not (lacking := still):
            break
    if lacking:
        log.warning(
            "No installed font has %s, so figures show boxes in their place. Install the Noto "
            "fonts, and delete matplotlib's list of fonts in %s.",
            " ".join(sorted(lacking)[:10]),
            get_cachedir(),
        )
    return tuple(families)


def _lacking(file: str, characters: frozenset[str]) -> frozenset[str]:
    font = FT2Font(file)
    return frozenset(each for each in characters if not font.get_char_index(ord(each)))


@cache
def _installed() -> dict[str, str]:
    """The files of our own font and then of the system's regular ones, sans serifs first."""
    manager = font_manager.fontManager
    manager.addfont(str(distribution(_CJK_PACKAGE).locate_file(_CJK_FILE)))
    *system, own = manager.ttflist
    return {own.name: own.fname} | {
        font.name: font.fname
        for font in sorted(system, key=lambda font: ("Sans" not in font.name, font.name))
        if (font.weight, font.style) == (400, "normal")
        and Path(font.fname).is_file()
        and "lastresort" not in font.name.lower().replace(" ", "")  # It draws only boxes.
    }
