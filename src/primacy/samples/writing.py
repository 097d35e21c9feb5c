"""The sample files, copied out of the package."""

from importlib.resources import files
from pathlib import Path

from primacy.outputs import publishing

_FILES = ("README.txt", "choices.csv", "people.csv")


def write_samples(out: str | Path = "samples", *, overwrite: bool = False) -> list[Path]:
    """Write a small simulated study to the folder `out`, and return the paths of its files.

    `choices.csv` has the trials of a reversal task, `people.csv` each person's group and age, and
    `README.txt` the true values. The same files come with every installation.
    """
    with publishing(out, *_FILES, overwrite=overwrite) as folder:
        for name in _FILES:
            (folder / name).write_bytes((files("primacy.samples") / name).read_bytes())
    return [Path(out) / name for name in _FILES]
