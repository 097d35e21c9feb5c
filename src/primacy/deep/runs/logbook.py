"""The tables that grow during a run."""

import csv
import io
from collections.abc import Iterable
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
        """A new column is empty in the earlier rows."""
        row = {"env_step": step, **values}
        parts = self._texts.setdefault(_checked(table), [])
        header = next(csv.reader([parts[0].partition("\n")[0]])) if parts else [*row]
        if new := [name for name in row if name not in header]:
            header += new
            parts[:] = [_lines([header, *self._rows(table, header)])]
            write_text(self._folder / f"{table}.csv", parts[0])
        if not parts:
            self._claims.claim(f"{table}.csv")
        text = _lines([[row.get(name) for name in header]] if parts else [header, row.values()])
        with (self._folder / f"{table}.csv").open("ab" if parts else "wb") as file:
            file.write(text.encode())
        parts.append(text)
        for name, value in values.items() if self._board else ():
            if isinstance(value, int | float):
                self._board.add_scalar(f"{table}/{name}", value, step)

    def column(self, table: str, name: str) -> list[str]:
        return [value for (value,) in self._rows(table, [name])]

    def _rows(self, table: str, names: list[str]) -> list[list[str]]:
        text = io.StringIO("".join(self._texts.get(table, [])))
        return [[row.get(name, "") for name in names] for row in csv.DictReader(text)]

    def snapshot(self) -> dict[str, np.ndarray]:
        texts = {name: "".join(parts).encode() for name, parts in self._texts.items() if parts}
        return {name: np.frombuffer(text, np.uint8) for name, text in texts.items()}

    def close(self) -> None:
        if self._board:
            self._board.close()


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _checked(table: str) -> str:
    if not table.isidentifier():
        raise InputError(f"A table's name has only letters, digits and underscores, not {table!r}.")
    return table
