"""Writing a result's files to a folder, without replacing any unasked."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from primacy.files import write_csv, write_json
from primacy.outputs import publishing

FORMAT_VERSION = 1

Files: TypeAlias = dict[str, pd.DataFrame | Mapping[str, Any] | Callable[[Path], None] | None]
"""Contents by path: a table for CSV, a mapping for JSON, a function that writes any other file,
and None for what this result lacks."""


def save_files(files: Files, out: str | Path, overwrite: bool) -> None:
    """Write `files`, in place of an earlier result that the same last JSON file names."""
    present = {name: content for name, content in files.items() if content is not None}
    main = [name for name in present if name.endswith(".json")][-1]
    with publishing(out, main, overwrite=overwrite) as folder:
        for name, content in present.items():
            (folder / name).parent.mkdir(exist_ok=True)
            if isinstance(content, pd.DataFrame):
                write_csv(folder / name, content)
            elif callable(content):
                content(folder / name)
            else:
                write_json(folder / name, {"format_version": FORMAT_VERSION, **content})


def tables_of(result: object, *names: str) -> Files:
    """The result's attributes of these names, each as `NAME.csv`."""
    return {f"{name}.csv": getattr(result, name) for name in names}
