"""Bring the manual's pictures of a study up to date.

Run `primacy reproduce STUDY`, which writes to out/STUDY, and then: python docs/update.py STUDY...
The numbers on a results page are quoted from that study's report, so check them against it.
"""

import shutil
import sys
from pathlib import Path

FIGURES = Path(__file__).parent / "figures"


def update(study: str) -> None:
    """Copy those of the study's figures that the manual already shows."""
    drawn = sorted(Path("out", study, "figures").glob("*.png"))
    if not drawn:
        sys.exit(f"out/{study} has no figures. Run: primacy reproduce {study}")
    for figure in drawn:
        shown = FIGURES / f"{study}-{figure.name.replace('_', '-')}"
        if shown.exists():
            print(shutil.copyfile(figure, shown))


if __name__ == "__main__":
    for name in sys.argv[1:]:
        update(name)
