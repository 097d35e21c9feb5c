"""From files, folders and data frames to `Trials`."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from typing import Any, get_args, get_type_hints

import numpy as np
import pandas as pd

from primacy.choice.auditing import audit, listing
from primacy.choice.reading import doubts, layout, people, rows
from primacy.choice.reading.assembly import assemble
from primacy.choice.reading.columns import Columns, find_columns, participant_columns
from primacy.choice.reading.formats import with_known_format
from primacy.choice.reading.labels import groups_of, plain
from primacy.choice.reading.offers import evident_offers
from primacy.choice.reading.options import Choices, read_choices
from primacy.choice.reading.settings import GO_NO_GO, TASKS, TWO_STEP, Settings
from primacy.choice.reading.sources import Data, gather
from primacy.choice.reading.wide import Lengthened, check_rewards_by_trial
from primacy.choice.tournament import read_tournament
from primacy.choice.trials import Source, Trials
from primacy.errors import InputError, unknown_name
from primacy.progress import log
from primacy.tables.table import Table

_MOST_FILE_NOTES = 5


def read_trials(source: Data | Sequence[Data], **settings: Any) -> Trials:
    """Read files, folders, a data frame or the name `"tournament"`.

    Each keyword is a flag of `primacy analyze`, such as `task`, `participant`, `block`, `context`,
    `choice`, `reward`, `forced`, `where`, `missed`, `columns` and `missing_reward`. Lists and
    mappings work as well as text, and `participants` also takes a data frame. `audit` tells what
    was read and assumed. Where two readings would give different results, an `InputError` names the
    flags for both.

    The result's index is that of a data frame. For files, and for a frame whose index has repeats,
    it is the position among the rows, from 0.

    **Files.** Text may have any common separator, decimal mark and encoding, and be compressed.
    Titles, rows of units and totals are skipped. Numbers may carry a currency sign or a unit. An
    old code page is guessed, often wrongly from a few accented names, and `encoding` settles it.
    Excel sheets with the same columns are joined, and `book.xlsx#Data` picks one. A folder or zip
    archive gives its files with a choice column, at the shallowest depth that has any, without
    copies in other formats. It gives MATLAB, R and SPSS files only if no others have choices.

    **MATLAB, R and SPSS.** The variable with a choice column is read, or the matrix that fits
    `columns`, and `all.mat#data` picks one. It may be a data frame, vectors of one length, or
    structs. Structs, cells or data frames in a list are participants, or blocks with
    `block="array_element"`. Matrices of people by trials need a vector of identifiers, or
    `participant="array_row"` or `"array_column"`. MATLAB's `table` and `string` objects cannot be
    read: use `writetable`, or `table2struct` and `char`. SPSS codes stay as stored, and the value
    labels of `group` are in `group_label`.

    **PsychoPy and jsPsych.** A row with a choice and a reward is a trial. Another row is a missed
    trial if it has the same loop counters and tags, and is otherwise left out. Feedback on a row of
    its own goes to the choice before it. PsychoPy's outer loops are the blocks.

    **Wide tables** have a row for each participant or block, and series of columns such as
    `choice_1` or `b1_t1_choice`. `choice` and `reward` take a series' stem. Files are joined on the
    columns that they share. Where columns are only numbered, the file's name gives the role, as in
    `choices.csv`. Empty cells at the end of a row are padding, and earlier ones are misses.

    **Columns.** Two of equal rank for one role are an error. Without a column of blocks, each
    problem is a block. Blocks or trials that are numbered afresh in each run, session or day are
    told apart by that column. Numbered blocks are played in the order of their numbers, and named
    ones in that of the file. Identifiers stay as typed, except that 1.0 is 1. Options that never
    share a block count as offered in separate sets. Other columns stay in the table, with the
    prefix `file_` if their name has a meaning there.

    **Limits.** A file may hold 1,000 MB once unpacked (250 MB of JSON), and past 50 MB may unpack
    to at most 300 times its size. There may be 100 million cells, 20,000 columns and 200 options,
    and with payoff or probability columns 100 million trials times options. Models take at most 100
    options.

    >>> table = pd.DataFrame({"Subject": "007", "key": ["f", "j", "-1"], "points": [1, 0, 0]})
    >>> read_trials(table, missed=-1)
    Trials(1 participant, 1 block, 2 choices, 1 missed, options ('f', 'j'))
    """
    listed = settings.pop("participants", None)
    checked = _settings(settings)
    roster = None if listed is None else people.read_people(listed, checked)
    sources = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    if not sources:
        raise InputError("Give at least one file or folder, or the name tournament.")
    if any(isinstance(each, str) and each == "tournament" for each in sources):
        if len(sources) > 1:
            raise InputError("The tournament is read alone. For a folder, write ./tournament.")
        return _tournament(checked, roster)
    if checked.mask_zero_filled:
        raise InputError("--mask-zero-filled is only for the tournament. Use --missed or --where.")
    trials = _read(sources, checked, roster)
    _announce(trials)
    return trials


def _settings(given: Mapping[str, Any]) -> Settings:
    defaults = {field.name: field.default for field in fields(Settings)}
    if unknown := given.keys() - defaults:
        raise unknown_name("setting", min(unknown), defaults)
    values: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(defaults[name], bool):
            values[name] = bool(value)
        elif value is not None:
            parts = _parts(value, ":" if name == "multiply_rewards" else "=")
            joined = ("+" if name == "reward" else ",").join(parts)
            values[name] = parts if isinstance(defaults[name], tuple) else joined
    settings = Settings(**values)
    if settings.missing_reward not in (
        known := get_args(get_type_hints(Settings)["missing_reward"])
    ):
        raise unknown_name("missing_reward", settings.missing_reward, known)
    if settings.task not in (None, *TASKS):
        raise unknown_name("task", str(settings.task), TASKS)
    if settings.go is not None and settings.task != GO_NO_GO:
        raise InputError("--go needs --task go-no-go.")
    return settings


def _parts(value: Any, mark: str) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{key}{mark}{each}" for key, each in value.items())
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if several else [value]))


def _tournament(settings: Settings, roster: Table | None) -> Trials:
    trials = read_tournament(mask_zero_filled=settings.mask_zero_filled)
    if replace(settings, mask_zero_filled=False) == Settings() and roster is None:
        return trials
    risky = "risky" if settings.risky in (None, "1") else settings.risky
    narrowed = _read([trials.frame], replace(settings, risky=risky), roster, name="tournament")
    notices = (*trials.source.notices, *narrowed.source.notices)
    source = replace(narrowed.source, files=trials.source.files, notices=notices)
    return replace(narrowed, source=source)


def _read(
    sources: Sequence[Data], settings: Settings, roster: Table | None, name: str | None = None
) -> Trials:
    trials, ask_if_in_doubt = _unquestioned(sources, settings, roster, name)
    ask_if_in_doubt()  # Only now, when the file's text no longer takes up memory.
    return trials


def _unquestioned(
    sources: Sequence[Data], settings: Settings, roster: Table | None, name: str | None
) -> tuple[Trials, Callable[[], None]]:
    notes: list[str] = []
    whole = gather(sources, settings, notes)
    if name:
        whole = replace(whole, sources=(replace(whole.sources[0], name=name),))
    if whole.notes:
        notes.insert(0, listing((note.rstrip(".") for note in whole.notes), _MOST_FILE_NOTES) + ".")
    whole, settings = with_known_format(whole, settings, notes)
    table, kept, listed = _selection(whole, roster, settings, notes)
    table, columns, played = _trial_table(table, settings, notes)
    columns = layout.with_implied_columns(table, columns, settings, notes)
    order = layout.arrange(table, columns, settings, notes)
    choices, settings = _choices(table, columns, settings, notes)
    person, block = (order[key].sort_index() for key in ("participant", "block"))
    parts = assemble(table, columns, choices, groups_of(person, block), settings, notes)
    covariates = parts.covariates(table, person).drop(columns=listed.columns, errors="ignore")
    index = _input_index(sources, whole)[kept[played][order.index]]
    files = tuple(each.name for each in whole.sources)
    trials = Trials(
        parts.frame(order, choices.labels).set_axis(index),
        options=choices.labels,
        risky=_risky(choices.labels, settings),
        task=settings.task or (TWO_STEP if settings.two_stages else None),
        covariates=covariates.join(listed),
        source=Source(
            files,
            _roles(columns) | parts.roles,
            choices.spellings,
            tuple(notes),
            settings.keep_case,
        ),
    )
    offer = parts.offers.codes[order.index]
    return trials, partial(doubts.ask_if_in_doubt, table.name, trials, offer, columns, settings)


def _selection(
    whole: Table, roster: Table | None, settings: Settings, notes: list[str]
) -> tuple[Table, np.ndarray, pd.DataFrame]:
    """The rows that meet `--where`, their positions in `whole`, and the listed covariates."""
    whole = layout.with_participants_filled(whole, participant_columns(whole, settings), notes)
    later = people.conditions_on(roster, whole, settings) if roster is not None else []
    first = [each for each in settings.where if each not in later]
    kept = np.flatnonzero(rows.selected(whole, first, notes))
    table = _narrowed(whole, kept)
    if roster is None:
        return table, kept, pd.DataFrame()
    table, covariates = people.joined(table, roster, settings, notes)
    wanted = np.flatnonzero(rows.selected(table, later, notes))
    return _narrowed(table, wanted), kept[wanted], covariates


def _trial_table(
    table: Table, settings: Settings, notes: list[str]
) -> tuple[Table, Columns, np.ndarray]:
    """The rows that are trials, their columns, and their positions in `table`."""
    kept = np.arange(len(table))
    columns = find_columns(table, settings)
    check_rewards_by_trial(table, columns.reward)
    if not settings.keep_practice:
        kept = np.flatnonzero(rows.not_practice(table, columns, notes))
    table = rows.with_feedback_joined(_narrowed(table, kept), columns, notes)
    played = np.flatnonzero(rows.trial_rows(table, columns, notes))
    return _narrowed(table, played), columns, kept[played]


def _narrowed(table: Table, positions: np.ndarray) -> Table:
    return table if len(positions) == len(table) else table.take(positions)


def _choices(
    table: Table, columns: Columns, settings: Settings, notes: list[str]
) -> tuple[Choices, Settings]:
    """The choices, and the settings with `offered` filled in if two columns plainly hold that."""
    remarks: list[str] = []
    choices = read_choices(table, columns.choice, settings, remarks)
    doubts.ask_about_labels(table, columns, choices, settings)
    unsaid = settings.offered is None and settings.options_by is None
    if unsaid and (offered := evident_offers(table, columns, choices)):
        notes.append(
            f"The choice is always one of {offered}, so those are on offer; see --offered."
        )
        settings = replace(settings, offered=offered)
        return read_choices(table, columns.choice, settings, notes), settings
    notes.extend(remarks)
    return choices, settings


def _input_index(sources: Sequence[Data], whole: Table) -> pd.Index:
    first, *others = sources
    if not isinstance(first, pd.DataFrame) or others or isinstance(whole, Lengthened):
        return pd.RangeIndex(len(whole))
    return (first.index if first.index.is_unique else pd.RangeIndex(len(first)))[whole.lines - 1]


def _risky(labels: tuple[str, ...], settings: Settings) -> str | None:
    wanted = "risky" if settings.risky is None else settings.risky.strip()
    by_lower_case = {label.casefold(): label for label in labels}
    found = wanted if wanted in labels else by_lower_case.get(plain(wanted).casefold())
    if found is None and settings.risky is not None:
        raise InputError(f"--risky {wanted} is not among the choices: {listing(labels, 20)}.")
    return found


def _roles(columns: Columns) -> dict[str, str]:
    labels = ("participant", "block", "problem", "condition", "trial")
    terms = "".join(f" {'+' if sign > 0 else '-'} {name}" for name, sign in columns.reward.items())
    roles = {role: ", ".join(getattr(columns, role)) for role in labels}
    roles |= {"choice": columns.choice, "reward": terms.removeprefix(" + ").strip()}
    return {role: text for role, text in roles.items() if text}


def _announce(trials: Trials) -> None:
    found = audit(trials)
    log.info("Read %s.", trials.describe())
    log.info("Columns: %s.", "; ".join(f"{r} = {c}" for r, c in trials.source.columns.items()))
    for notice in found.notices:
        log.info("%s", notice)
    for warning in found.warnings:
        log.warning("%s", warning)
