"""The tables that grow during a run."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np

from primacy.deep.runs.folder import TABLES, RunFolder, is_run_table
from primacy.errors import InputError, import_extra
from primacy.files import write_text

_EVENTS_SUFFIX = ".primacy"


class Logbook:
    """Appends rows to CSV files, and optionally to TensorBoard.

    A checkpoint holds the tables' text, so that a resumed run neither repeats nor loses a row.
    """

    def __init__(self, folder: Path, tensorboard: bool) -> None:
        self._folder, self._claims = folder, RunFolder(folder).claims
        self._texts: dict[str, list[str]] = {}
        self._tensorboard = import_extra("tensorboardX", "tensorboard") if tensorboard else None
        self._board: Any = None

    def open(self, step: int, snapshot: dict[str, np.ndarray]) -> None:
        """Go back to the tables of `snapshot`, which was taken at `step`."""
        self._texts = {_checked(name): [x.tobytes().decode()] for name, x in snapshot.items()}
        self._claims.discard(*(f"{name}.csv" for name in TABLES if name not in self._texts))
        for name, (text,) in self._texts.items():
            path = self._folder / f"{name}.csv"
            (self._claims.adopt if is_run_table(path) else self._claims.claim)(path.name)
            write_text(path, text)
        if self._tensorboard:
            folder = str(self._folder / "tensorboard")
            self._claims.adopt(f"tensorboard/events.out.tfevents.*{_EVENTS_SUFFIX}")
            self._board = self._tensorboard.SummaryWriter(
                folder, purge_step=step + 1, filename_suffix=_EVENTS_SUFFIX
            )

    def add(self, table: str, step: int, /, **values: Any) -> None:
        row = {"env_step": step, **values}
        parts = self._texts.setdefault(_checked(table), [])
        header = next(csv.reader([parts[0].partition("\n")[0]])) if parts else [*row]
        if set(header) != set(row):
            raise InputError(f"{table}.csv has the columns {header}, and a new row has {[*row]}.")
        if not parts:
            self._claims.claim(f"{table}.csv")
        text = io.StringIO()
        lines = [[row[name] for name in header]] if parts else [header, [*row.values()]]
        csv.writer(text, lineterminator="\n").writerows(lines)
        with (self._folder / f"{table}.csv").open("ab" if parts else "wb") as file:
            file.write(text.getvalue().encode())
        parts.append(text.getvalue())
        for name, value in values.items() if self._board else ():
            if isinstance(value, int | float):
                self._board.add_scalar(f"{table}/{name}", value, step)

    def column(self, table: str, name: str) -> list[str]:
        text = io.StringIO("".join(self._texts.get(table, [])))
        return [row.get(name, "") for row in csv.DictReader(text)]

    def snapshot(self) -> dict[str, np.ndarray]:
        texts = {name: "".join(parts).encode() for name, parts in self._texts.items() if parts}
        return {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}

    def close(self) -> None:
        if self._board:
            self._board.close()


def _checked(table: str) -> str:
    if not table.isidentifier():
        raise InputError(f"A table's name has only letters, digits and underscores, not {table!r}.")
    return table
