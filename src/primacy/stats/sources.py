"""Scores from files, folders and data frames that primacy's own training did not write."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from primacy.errors import InputError
from primacy.progress import log
from primacy.stats.logs import sb3, wandb
from primacy.stats.logs.finding import log_files, read_logs
from primacy.stats.logs.gathering import scores_of
from primacy.stats.logs.log import Log
from primacy.stats.logs.names import Pattern
from primacy.stats.score_tables import check_roles, has_runs, scores_in
from primacy.stats.scores import Scores, join_scores, listed
from primacy.tables.reading import read_tables, table_files

ScoreSource: TypeAlias = Scores | pd.DataFrame | str | Path


def as_scores(source: ScoreSource) -> Scores:
    """What every statistic does with its first argument. Notes from reading are logged."""
    if isinstance(source, Scores):
        return source
    parts = read_sources([source])
    if not parts:
        raise InputError(f"{source} holds primacy's own runs. Read it with studies.read_scores.")
    scores = join_scores(parts)
    for note in (*scores.provenance, *scores.notices):
        log.info("%s", note)
    return scores


def read_sources(
    sources: Sequence[str | Path | pd.DataFrame],
    columns: Mapping[str, str] | None = None,
    pattern: str | None = None,
) -> list[Scores]:
    """One `Scores` for each table and one for all logs, to be joined."""
    given, matcher = columns or {}, Pattern(pattern) if pattern else None
    check_roles(given)
    chosen, parts, found, unmatched = given.get("return"), [], [], []
    logs: list[Log] = []
    for source in sources:
        if isinstance(source, pd.DataFrame):
            parts += [scores_in(table, given) for table in read_tables(source)]
            continue
        own, tables = files_in(Path(source).expanduser())
        found += own
        for file in tables:
            labels = matcher.labels(file.parent / sb3.stem(file), file) if matcher else {}
            for table in read_tables(file):
                if wandb.is_export(table):
                    logs += wandb.read_export(table, file, chosen)
                elif wandb.is_history(table) and not has_runs(table, given):
                    logs.append(wandb.read_history(table, file, chosen))
                elif sb3.PROGRESS_STEPS in table.cells and not has_runs(table, given):
                    logs.append(sb3.read_progress(table, file, chosen))
                elif matcher and not labels and Path(source).is_dir():
                    unmatched.append(file)
                else:
                    parts.append(scores_in(table, given, labels))
    logs += read_logs(found, chosen)
    parts += [scores_of(logs, matcher, chosen)] if logs else []
    if unmatched:
        if not parts:
            raise InputError(f"The pattern {pattern} matches no file, such as {unmatched[0]}.")
        note = f"Left out, since the pattern does not match: {listed(unmatched, most=3)}."
        parts[0] = replace(parts[0], notices=(*parts[0].notices, note))
    return parts


def files_in(source: Path) -> tuple[list[Path], list[Path]]:
    """The logs and the tables that are read. A folder's tables count only where it has no runs."""
    if logs := log_files(source):
        return logs, []
    if not source.is_dir():
        return [], [source]
    if any(source.rglob("run.json")):
        return [], []
    if tables := table_files(source):
        return [], tables
    raise InputError(f"{source} holds no run folder, no log and no table. Check the path.")
