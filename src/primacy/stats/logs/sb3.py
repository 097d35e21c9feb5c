"""Stable-Baselines3's files: Monitor's episodes, EvalCallback's arrays and the logger's CSV."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from primacy.errors import InputError
from primacy.stats.logs.log import Log, is_wanted, tidied
from primacy.tables import limits
from primacy.tables.table import Table

MONITOR, PROGRESS_STEPS = "monitor.csv", "time/total_timesteps"


def read_evaluations(file: Path, chosen: str | None) -> Log:
    """An evaluations.npz has a row of episodes for each of its `timesteps`."""
    kind, name = "evaluations.npz", chosen or "results"
    try:
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(str(file), unpacked, file.stat().st_size)
        with np.load(file, allow_pickle=False) as arrays:
            if not {"timesteps", "results"} <= set(arrays):
                raise InputError(f"{file} lacks the `timesteps` and `results` of an EvalCallback.")
            if name not in arrays:
                return Log(file, file.parent, kind, {})
            steps, episodes = (arrays[each].astype(float) for each in ("timesteps", name))
        scores = episodes.reshape(len(steps), -1).mean(axis=1)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        # The callback rewrites the whole file each time, so a kill can leave a stump.
        return Log(file, file.parent, kind, {}, notices=(f"{file} is cut off, and was skipped.",))
    except InputError:
        raise
    except (ValueError, TypeError, MemoryError) as error:
        raise InputError(
            f"{file} does not hold plain arrays of numbers ({error}). Pickled data is never loaded."
        ) from error
    series, notices = tidied({name: (steps.ravel(), scores)}, file)
    return Log(file, file.parent, kind, series, notices=notices)


def read_progress(table: Table, file: Path, chosen: str | None) -> Log:
    """Each row of the logger's CSV holds only what was recorded at that step."""
    run = file.parent if file.name.startswith("progress.") else file.parent / stem(file)
    notes = table.notes
    if _is_cut_off(file, len(table.columns)):
        table = table.take(np.arange(len(table) - 1))
        notes = (f"{file}: skipped the last row, which is cut off.",)
    steps, logged = table.numbers(PROGRESS_STEPS), {}
    for name in (name for name in table.columns if is_wanted(name, chosen)):
        filled = table.take(table.cells[name].ne("").to_numpy())
        scores = filled.numbers(name, strict=False) if len(filled) else np.empty(0)
        logged[name] = steps[table.cells[name].ne("")], scores
    series, notices = tidied(logged, file)
    kind = "progress.json" if file.suffix == ".json" else "progress.csv"
    return Log(file, run, kind, series, notices=(*notes, *notices))


def read_monitors(files: Sequence[Path], chosen: str | None) -> Iterator[Log]:
    """From one folder. Numbered files that were written at once are one run's environments."""
    monitors = [_Monitor.read(file, chosen or "r") for file in files]
    workers = [monitor for monitor in monitors if monitor.label.isdigit()]
    if not _overlap([worker for worker in workers if len(worker.episodes)]):
        workers = []
    if workers:
        yield _merged(workers, files[0].parent, chosen or "r")
    for monitor in monitors:
        if not (workers and monitor.label.isdigit()):
            yield _merged([monitor], monitor.file.parent / monitor.label, chosen or "r")


def stem(file: Path) -> str:
    """A table's name without suffixes such as .csv.gz. A dot in `lr0.1` stays."""
    return Path(file.stem).stem if file.suffix in (".gz", ".bz2", ".xz") else file.stem


@dataclass(frozen=True)
class _Monitor:
    """`episodes` has each one's return `r`, its length `l`, and its end `t` on the wall clock."""

    file: Path
    task: str | None
    start: float
    episodes: pd.DataFrame
    notices: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.file.name.removesuffix(MONITOR).removesuffix(".csv").rstrip("._-")

    @classmethod
    def read(cls, file: Path, score: str) -> "_Monitor":
        limits.check_bytes(str(file), size := file.stat().st_size)
        if not size:
            return cls(file, None, 0, pd.DataFrame({"l": [], "t": []}))
        try:
            with file.open(encoding="utf-8-sig") as opened:
                header = json.loads(opened.readline(1 << 16).removeprefix("#"))
                rows = pd.read_csv(
                    opened,
                    usecols=lambda name: name in ("l", "t", score),
                    dtype=float,
                    skipinitialspace=True,
                )
            if not {"l", "t"} <= set(rows):
                raise ValueError("a column is missing")
            start, whole = float(header["t_start"]), rows.dropna(subset=["l", "t"])
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(
                f"{file} is not as Monitor writes it ({error}): a line #{{...}} with t_start, and "
                "then the columns r, l and t. Restore it, or give it a name without `monitor`."
            ) from error
        notices = [f"{file}: skipped an episode that is cut off."] * (len(whole) < len(rows))
        task = header.get("env_id")
        named = task if isinstance(task, str) and task != "None" else None
        return cls(file, named, start, whole.assign(t=whole["t"] + start), tuple(notices))


def _overlap(monitors: Sequence[_Monitor]) -> bool:
    """Runs that came one after another were numbered by their seeds."""
    ends = [monitor.episodes["t"].max() for monitor in monitors]
    return len(monitors) < 2 or max(monitor.start for monitor in monitors) < min(ends)


def _merged(monitors: Sequence[_Monitor], run: Path, score: str) -> Log:
    """A step is the summed length of all episodes that have ended, as in SB3's own plots."""
    first, episodes = monitors[0], pd.concat([monitor.episodes for monitor in monitors])
    if len(monitors) > 1:
        episodes = episodes.sort_values("t", kind="stable")
    steps = episodes["l"].cumsum().to_numpy()
    logged = {score: (steps, episodes[score].to_numpy())} if score in episodes else {}
    series, notices = tidied(logged, first.file)
    notices += tuple(notice for monitor in monitors for notice in monitor.notices)
    return Log(first.file, run, "Monitor files", series, first.task, notices)


def _is_cut_off(file: Path, columns: int) -> bool:
    """The logger writes every cell of every row, and then a line end."""
    with file.open("rb") as opened:
        opened.seek(max(file.stat().st_size - (1 << 16), 0))
        last = opened.read().rpartition(b"\n")[2]
    return file.suffix == ".csv" and 0 < last.count(b",") < columns - 1
