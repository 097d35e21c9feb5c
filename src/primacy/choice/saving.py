"""Writing a result's files to a folder, without replacing any unasked."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from primacy.files import output_folder, write_csv, write_json

FORMAT_VERSION = 1

Files: TypeAlias = dict[str, pd.DataFrame | Mapping[str, Any] | None]
"""Contents by path: a table for CSV, a mapping for JSON, and None for what this result lacks."""


def save_files(files: Files, out: str | Path, overwrite: bool) -> None:
    """Write `files`. An earlier one that is lacking now is removed, lest it pass for a new one."""
    folder = output_folder(out, *files, overwrite=overwrite)
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink(missing_ok=True)
            continue
        path.parent.mkdir(exist_ok=True)
        if isinstance(content, pd.DataFrame):
            write_csv(path, content)
        else:
            write_json(path, {"format_version": FORMAT_VERSION, **content})


def tables_of(result: object, *names: str) -> Files:
    """The result's attributes of these names, each as `NAME.csv`."""
    return {f"{name}.csv": getattr(result, name) for name in names}
