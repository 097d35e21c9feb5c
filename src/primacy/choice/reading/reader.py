"""From files, folders and data frames to `Trials`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, get_args, get_type_hints

import numpy as np
import pandas as pd

from primacy.choice.auditing import audit, listing
from primacy.choice.reading import layout, options, rewards, rows
from primacy.choice.reading.columns import Columns, find_columns, participant_columns
from primacy.choice.reading.labels import groups_of, identifiers, plain
from primacy.choice.reading.settings import Settings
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

    Columns with usual names are found unaided. Each keyword is a flag of `primacy analyze`:
    `participant`, `block`, `problem`, `condition`, `trial`, `choice`, `reward`, `where`, `risky`,
    `missed`, `offered`, `options_by`, `payoffs`, `forgone`, `reward_codes`, `missing_reward`,
    `keep_practice`, `keep_case` and `mask_zero_filled`. Lists and mappings work as well as text.

    The result's index is that of a data frame. For files, and for a frame whose index has repeats,
    it is the position among the rows, from 0. `audit` tells what was read and assumed.

    >>> table = pd.DataFrame({"Subject": "007", "key": ["f", "j", "-1"], "points": [1, 0, 0]})
    >>> read_trials(table, missed=-1)
    Trials(1 participant, 1 block, 2 choices, 1 missed, options ('f', 'j'))
    """
    checked = _settings(settings)
    sources = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    if not sources:
        raise InputError("Give at least one file or folder, or the name tournament.")
    if any(isinstance(each, str) and each == "tournament" for each in sources):
        if len(sources) > 1:
            raise InputError("The tournament is read alone. For a folder, write ./tournament.")
        return _tournament(checked)
    if checked.mask_zero_filled:
        raise InputError("--mask-zero-filled is only for the tournament. Use --missed or --where.")
    trials = _read(sources, checked)
    _announce(trials)
    return trials


def _settings(given: Mapping[str, Any]) -> Settings:
    defaults = {field.name: field.default for field in fields(Settings)}
    for name in given.keys() - defaults:
        raise unknown_name("setting", name, defaults)
    values: dict[str, Any] = {}
    for name, value in given.items():
        if isinstance(defaults[name], bool):
            values[name] = bool(value)
        elif value is not None:
            parts = _parts(value)
            joined = ("+" if name == "reward" else ",").join(parts)
            values[name] = parts if isinstance(defaults[name], tuple) else joined
    settings = Settings(**values)
    if settings.missing_reward not in (
        known := get_args(get_type_hints(Settings)["missing_reward"])
    ):
        raise unknown_name("missing_reward", settings.missing_reward, known)
    return settings


def _parts(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{key}={each}" for key, each in value.items())
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(str, value if several else [value]))


def _tournament(settings: Settings) -> Trials:
    trials = read_tournament(mask_zero_filled=settings.mask_zero_filled)
    if replace(settings, mask_zero_filled=False) == Settings():
        return trials
    risky = "risky" if settings.risky in (None, "1") else settings.risky
    narrowed = _read([trials.frame], replace(settings, risky=risky), name="tournament")
    notices = (*trials.source.notices, *narrowed.source.notices)
    frame = narrowed.frame.assign(set=trials.frame["set"])
    source = replace(narrowed.source, files=trials.source.files, notices=notices)
    return replace(narrowed, frame=frame, source=source)


def _read(sources: Sequence[Data], settings: Settings, name: str | None = None) -> Trials:
    notes: list[str] = []
    whole = gather(sources, settings, notes)
    if name:
        whole = replace(whole, sources=(replace(whole.sources[0], name=name),))
    table, columns, kept = _trial_table(whole, settings, notes)
    columns = layout.with_implied_columns(table, columns, settings, notes)
    played = layout.arrange(table, columns, notes)
    choices = options.read_choices(table, columns.choice, settings, notes)
    block = groups_of(*(played[key].sort_index() for key in ("participant", "block")))
    outcomes, used = _outcomes(table, columns, choices, block, settings, notes)
    frame = played.join(pd.DataFrame(outcomes | _design(table, columns)))
    frame.index = _input_index(sources, whole)[kept[played.index]]
    if whole.notes:
        notes.insert(0, listing((note.rstrip(".") for note in whole.notes), _MOST_FILE_NOTES) + ".")
    files = tuple(each.name for each in whole.sources)
    source = Source(files, _roles(columns) | used, choices.spellings, tuple(notes))
    return Trials(
        frame, options=choices.labels, risky=_risky(choices.labels, settings), source=source
    )


def _trial_table(
    whole: Table, settings: Settings, notes: list[str]
) -> tuple[Table, Columns, np.ndarray]:
    """The rows that are trials, their columns, and their positions in `whole`."""
    whole = layout.with_participants_filled(whole, participant_columns(whole, settings), notes)
    kept = np.flatnonzero(rows.selected(whole, settings, notes))
    table = _narrowed(whole, kept)
    columns = find_columns(table, settings)
    check_rewards_by_trial(table, columns.reward)
    if not settings.keep_practice:
        real = np.flatnonzero(rows.not_practice(table, columns, notes))
        table, kept = _narrowed(table, real), kept[real]
    table = rows.with_feedback_joined(table, columns, notes)
    played = np.flatnonzero(rows.trial_rows(table, columns, notes))
    return _narrowed(table, played), columns, kept[played]


def _narrowed(table: Table, positions: np.ndarray) -> Table:
    return table if len(positions) == len(table) else table.take(positions)


def _outcomes(
    table: Table,
    columns: Columns,
    choices: options.Choices,
    block: np.ndarray,
    settings: Settings,
    notes: list[str],
) -> tuple[dict[str, Any], dict[str, str]]:
    """The columns of `Trials` for choices, offers and payoffs, and the roles that fed them."""
    offered = options.on_offer(table, columns.choice, choices, settings)
    if offered is None:
        offered = options.offers_by_block(choices, block, notes)
    role, listed = rewards.payoff_columns(table, choices, settings, notes)
    payoffs = rewards.read_payoffs(table, listed, choices, offered)
    reward = rewards.read_rewards(table, columns, choices.codes, payoffs, settings, notes)
    codes = np.where(np.isnan(reward), -1, choices.codes)
    outcomes = {"choice": pd.Categorical.from_codes(codes, choices.labels), "reward": reward}
    for option, label in enumerate(choices.labels):
        if offered is not None:
            outcomes[f"offered_{label}"] = offered[:, option]
        if payoffs is not None and role == "forgone":
            outcomes[f"forgone_{label}"] = np.where(codes == option, reward, payoffs[:, option])
    used = {"offered": settings.offered, "options_by": settings.options_by, role: listed}
    return outcomes, {name: text for name, text in used.items() if text and text != "none"}


def _design(table: Table, columns: Columns) -> dict[str, Any]:
    design = {}
    if columns.problem:
        design["problem"] = identifiers(table, columns.problem, "problem")
    if columns.condition:
        design["condition"] = identifiers(table, columns.condition, "condition").replace("", None)
    if "p_high" in table.cells:
        chance = table.numbers("p_high", strict=False)
        design |= {"p_high": chance} if ((chance >= 0) & (chance <= 1)).all() else {}
    return design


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
