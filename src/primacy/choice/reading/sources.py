"""From files and folders to one table with a row for each trial."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import could_be_choice, matching
from primacy.choice.reading.headers import NoHeader, stated_width, with_column_names
from primacy.choice.reading.settings import Settings
from primacy.choice.reading.wide import choice_series, lengthen, series_of
from primacy.errors import InputError
from primacy.progress import progress
from primacy.tables import limits, workspaces
from primacy.tables.reading import Member, format_of, open_file, table_files
from primacy.tables.table import EmptyTable, Table, concatenate, name_key, without_totals
from primacy.tables.typed import read_frame
from primacy.tables.wanted import Wanted

Data: TypeAlias = str | Path | pd.DataFrame

_OFTEN_NO_TABLES = {".txt", ".json", ".dat", *workspaces.SUFFIXES}
_SUFFIXES = re.compile(
    r"(\.(csv|tsv|tab|txt|dat|xls[xm]|parquet|pq|jsonl?|mat|rds|rda(ta)?|z?sav|gz|bz2|xz|zip))+$",
    re.I,
)


def gather(sources: Sequence[Data], settings: Settings, notes: list[str]) -> Table:
    """Read every source, and join the tables."""
    tables: list[Table] = []
    for number, source in enumerate(sources, start=1):
        if isinstance(source, pd.DataFrame):
            name = f"data frame {number}" if len(sources) > 1 else "the data frame"
            tables.append(with_column_names(read_frame(source, name), settings))
        else:
            tables += _tables_in(str(source), _open(source, settings), settings, notes)
    tables = [without_totals(_without_questions(table)) for table in _with_one_spelling(tables)]
    _refuse_repeats(tables)
    if not any(_has_choices(t, settings) for t in tables) and choice_series(tables, settings):
        return lengthen(tables, settings, notes)
    _refuse_mixtures(tables, settings)
    return concatenate(tables)


def file_labels(table: Table, folders: bool = False) -> list[str]:
    """For each source, the part of its path that tells it from the others; or its folder's name."""
    paths = [_parts(source.name) for source in table.sources]
    if folders:
        return [Path(source.name).resolve().parent.name for source in table.sources]
    if len({path[-1] for path in paths}) == len(paths):
        return [path[-1] for path in paths]
    shared = set.intersection(*map(set, paths))
    return ["/".join(part for part in path if part not in shared) or path[-1] for path in paths]


def _parts(name: str) -> list[str]:
    """A sheet counts as a file within its workbook."""
    path = Path(re.sub(r"(\.xls[xm])#", r"\1/", name))
    return [_SUFFIXES.sub("", part) or part for part in path.parts]


def _open(source: str | Path, settings: Settings) -> Table | list[Member]:
    wanted = Wanted(
        header=settings.columns is None,
        width=stated_width(settings),
        encoding=settings.encoding,
        key=partial(could_be_choice, settings=settings),
        identifier=lambda name: names.is_participant(name) or name == settings.participant,
    )
    if (folder := Path(source).expanduser()).is_dir():
        paths = table_files(folder, wanted)
        return [Member(path, partial(open_file, path, wanted)) for path in paths]
    return open_file(source, wanted)


def _tables_in(
    name: str, opened: Table | list[Member], settings: Settings, notes: list[str]
) -> list[Table]:
    """A file's table, or the data in a folder or archive, at the shallowest depth that has any.

    MATLAB, R and SPSS files are often made from the others, and so come after every depth.
    """
    if isinstance(opened, Table):
        return [with_column_names(opened, settings)]
    members = sorted(opened, key=_depth)
    tables, unreadable = [], dict[Path, InputError]()
    for depth, level in groupby(members, key=_depth):
        tables += _read_all(list(level), unreadable, settings, notes)
        if relevant := _relevant(tables, settings, notes):
            _excuse(unreadable, relevant, notes)
            if deeper := [member.path for member in members if _depth(member) > depth]:
                notes.append(
                    f"Left out deeper folders, and other programs' files: {listing(deeper, 3)}."
                )
            return relevant
    if unreadable:
        raise next(iter(unreadable.values()))
    if not tables:
        raise EmptyTable(f"{name} holds no file with a table.")
    return tables


def _depth(member: Member) -> tuple[bool, int]:
    return format_of(member.path) in workspaces.SUFFIXES, len(member.path.parts)


def _read_all(
    members: Sequence[Member],
    unreadable: dict[Path, InputError],
    settings: Settings,
    notes: list[str],
) -> list[Table]:
    tables: list[Table] = []
    cells = 0
    with progress("Reading", len(members)) as advance:
        for member in members:
            path = member.path
            advance(1)
            try:
                read = _tables_in(str(path), member.open(), settings, notes)
            except EmptyTable:
                notes.append(f"Left out {path}, which has no rows.")
                continue
            except InputError as error:
                if format_of(path) not in _OFTEN_NO_TABLES and not isinstance(error, NoHeader):
                    raise
                unreadable[path] = error
                continue
            tables, cells = tables + read, cells + sum(table.cells.size for table in read)
            limits.check_shape(f"{path} with the files before it", cells, 1)
    return tables


def _excuse(unreadable: dict[Path, InputError], data: Sequence[Table], notes: list[str]) -> None:
    """Lab notes may lie beside the data. A file of the data's own kind is damaged data."""
    kinds = {format_of(Path(table.sources[0].name)) for table in data}
    for path, error in unreadable.items():
        if format_of(path) in kinds and not _is_aside(error, data):
            raise error
    if unreadable:
        notes.append(f"Left out files that are not tables: {listing(unreadable)}.")


def _is_aside(error: InputError, data: Sequence[Table]) -> bool:
    """Numbers without a header are a schedule or the like, unless they have the data's width."""
    return isinstance(error, NoHeader) and all(len(t.columns) != error.width for t in data)


def _relevant(tables: list[Table], settings: Settings, notes: list[str]) -> list[Table]:
    """The tables of a folder or archive, without the likes of questionnaires and stimulus lists."""
    if any(_has_choices(table, settings) for table in tables):
        wanted = [_has_choices(table, settings) for table in tables]
    elif choice_series(tables, settings):
        wanted = [bool(series_of(table)) for table in tables]
    else:
        return []
    if others := [table.name for table, keep in zip(tables, wanted, strict=True) if not keep]:
        notes.append(f"Left out files that have no choice column: {listing(others)}.")
    return _in_one_format([t for t, keep in zip(tables, wanted, strict=True) if keep], notes)


def _in_one_format(tables: list[Table], notes: list[str]) -> list[Table]:
    """Beside `s1.csv`, `s1.xlsx` is a copy, and `s1.json` a copy or a description of it."""
    files = [re.sub(r"(\.xls[xm])#.*", r"\1", table.sources[0].name) for table in tables]
    plainest: dict[str, str] = {}
    for file in sorted(files, key=lambda name: (".json" in Path(name).suffixes, name)):
        plainest.setdefault(_SUFFIXES.sub("", file), file)
    if copies := set(files).difference(plainest.values()):
        notes.append(f"Left out files named like one in another format: {listing(sorted(copies))}.")
    return [table for table, file in zip(tables, files, strict=True) if file not in copies]


def _has_choices(table: Table, settings: Settings) -> bool:
    return any(could_be_choice(name, settings) for name in table.columns)


def _with_one_spelling(tables: list[Table]) -> list[Table]:
    """`Choice` in one file is `choice` in another."""
    spelling: dict[str, str] = {}
    renamed = []
    for table in tables:
        new = [spelling.setdefault(name_key(name), name) for name in table.columns]
        same = new == table.columns or len(set(new)) < len(new)
        renamed.append(table if same else replace(table, cells=table.cells.set_axis(new, axis=1)))
    return renamed


def _without_questions(table: Table) -> Table:
    """Qualtrics puts each question's text and its import code below the header."""
    if len(table) < 3 or not table.cells.iat[1, 0].startswith('{"ImportId"'):
        return table
    note = f"{table.name}: skipped the two rows that Qualtrics puts below the header."
    return replace(table.take(np.arange(2, len(table))), notes=(*table.notes, note))


def _refuse_repeats(tables: Sequence[Table]) -> None:
    files = pd.Series([Path(table.name).resolve() for table in tables])
    if files.duplicated().any():
        raise InputError(f"{tables[files.duplicated().argmax()].name} is given twice.")


def _refuse_mixtures(tables: Sequence[Table], settings: Settings) -> None:
    """Files of different tasks, or under different names for a column, cannot be stacked."""
    usual = [names.USUAL[role][0] for role in ("reward", "trial", "block")]
    roles = zip((settings.reward, settings.trial, settings.block), usual, strict=True)
    keys = {key for given, tier in roles if given is None for key in tier}
    for table in tables[1:]:
        for one, other in ((tables[0], table), (table, tables[0])):
            lacking = [name for name in matching(one, keys) if name not in other.columns]
            if _has_choices(one, settings) and not _has_choices(other, settings):
                lacking = [name for name in one.columns if could_be_choice(name, settings)]
            if lacking:
                raise InputError(
                    f"{one.name} has a column {lacking[0]!r} and {other.name} has none, so they "
                    "do not make one data set. Read them one at a time, or rename the columns."
                )
