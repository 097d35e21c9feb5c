"""Finished pieces of a long fit, kept as arrays so that an interrupted run finds them again."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from primacy.files import atomic_write


def keep(path: Path, arrays: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as file:
        np.savez(file, **arrays)


def recall(path: Path, names: Sequence[str]) -> list[np.ndarray] | None:
    """None for a file that is absent or damaged, whose work must be done again."""
    try:
        with path.open("rb") as file, np.load(file) as saved:
            return [saved[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None
