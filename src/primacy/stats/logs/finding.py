"""Finding logs among a folder's files, and opening each with its reader."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from primacy.errors import InputError
from primacy.progress import progress
from primacy.stats.logs import sb3
from primacy.stats.logs.events import read_events
from primacy.stats.logs.log import Log
from primacy.stats.logs.words import INNER
from primacy.tables.reading import read_table
from primacy.tables.table import EmptyTable

MAX_POINTS = 50_000_000
# A primacy run has a reader of its own, and W&B keeps a second copy of each event file.
_OUR_RUN, _SKIPPED = "run.json", ("wandb", "__MACOSX")
_HEAD_BYTES = 1 << 16
_TESTING = re.compile(r"(test(ing)?|val(id(ation)?)?)([-_.]?(env|logs?|monitor|csv))*", re.I)


def log_files(source: Path) -> list[Path]:
    """The logs in and below a folder, or the file itself if it is one."""
    if not source.is_dir():
        return [source] if source.is_file() and _format_of(source, named=True) else []
    found, visited = [], set()
    for folder, folders, files in os.walk(source, followlinks=True):
        if (real := Path(folder).resolve()) in visited or _OUR_RUN in files:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(n for n in folders if not n.startswith(".") and n not in _SKIPPED)
        paths = (Path(folder, name) for name in sorted(files) if not name.startswith("."))
        found += [path for path in paths if path.is_file() and _format_of(path, named=False)]
    training = [file for file in found if not _monitors_evaluations(file.relative_to(source))]
    return _without_tests(training)


def read_logs(files: Sequence[Path], chosen: str | None) -> list[Log]:
    """`chosen` is the name of the score, if the user gave one."""
    folders: dict[Path, dict[str | None, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in {file.resolve(): file for file in files}.values():
        folders[file.parent][_format_of(file, named=True)].append(file)
    logs: list[Log] = []
    points = 0
    with progress("Reading logs", len(folders)) as advance:
        for by_format in folders.values():
            try:
                logs += (own := list(_logs_in(by_format, chosen)))
            except OSError as error:
                raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
            points += sum(len(series.steps) for log in own for series in log.series.values())
            if points > MAX_POINTS:
                raise InputError(
                    f"The logs hold over {MAX_POINTS:,} scores, the limit. Name fewer."
                )
            advance(1)
    return logs


def _format_of(file: Path, named: bool) -> str | None:
    """A file that the user has `named` may be a log under any name."""
    name = file.name
    if "tfevents" in name and not name.endswith(".profile-empty"):
        return "events"
    if name == "evaluations.npz" or (named and name.endswith(".npz")):
        return "evaluations"
    if name.endswith(sb3.MONITOR):
        return "monitor"
    if name != "progress.csv" and not named:
        return None
    try:
        with file.open("rb") as opened:
            head = opened.readline(_HEAD_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    if head.startswith(b"#{") and b'"t_start"' in head:
        return "monitor"
    is_progress = name == "progress.csv" and (sb3.PROGRESS_STEPS.encode() in head or not head)
    return "progress" if is_progress else None


def _monitors_evaluations(file: Path) -> bool:
    """The Monitor of an evaluation environment does not know the steps of training."""
    words = (file.name, file.parent.name)
    return file.name.endswith(sb3.MONITOR) and any(w.lower().startswith("eval") for w in words)


def _without_tests(files: list[Path]) -> list[Path]:
    """`test` may name a trial run. Beside or below a run's other logs, it names its evaluations."""

    def tested(file: Path) -> Path | None:
        if file.name.endswith(sb3.MONITOR) and _TESTING.fullmatch(file.name):
            return file.parent
        inside = file.name.endswith(sb3.MONITOR) and _TESTING.fullmatch(file.parent.name)
        return file.parent.parent if inside else None

    folders = {file.parent for file in files if not tested(file)}
    runs = folders | {folder.parent for folder in folders if INNER.fullmatch(folder.name)}
    return [file for file in files if tested(file) not in runs]


def _logs_in(files: dict[str | None, list[Path]], chosen: str | None) -> Iterator[Log]:
    yield from (sb3.read_evaluations(file, chosen) for file in files["evaluations"])
    monitors = list(sb3.read_monitors(files["monitor"], chosen))
    if len(monitors) == 1 and (files["evaluations"] or files["progress"] or files["events"]):
        monitors = [replace(monitors[0], run=monitors[0].file.parent)]  # Whatever it is called.
    yield from monitors
    for file in files["progress"]:
        try:
            yield sb3.read_progress(read_table(file), file, chosen)
        except EmptyTable:
            yield Log(file, file.parent, "progress.csv", {})
    # SB3's logger writes the same numbers to both.
    if files["events"] and not files["progress"]:
        yield read_events(files["events"], chosen)
