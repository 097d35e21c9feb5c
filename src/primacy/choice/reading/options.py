"""What was chosen on each trial."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import named
from primacy.choice.reading.labels import option_label, plain, relabel, usual_spellings
from primacy.choice.reading.settings import GO_NO_GO, Settings
from primacy.choice.trials import natural_order
from primacy.errors import InputError, unknown_name
from primacy.tables.table import Table

MAX_OPTIONS = 200
_NO_GO, _GO = "no-go", "go"
_PLAINLY_NO_GO = re.compile("0|false|no[ _-]?go", re.I)  # Models know these.


@dataclass(frozen=True)
class Choices:
    """Options as positions in `labels`, with -1 for none.

    `slots` has a column for each column of `--offered`, under the choice that picks it if there
    is one, and else under its name. `slot_columns` are their names.
    """

    labels: tuple[str, ...]
    codes: np.ndarray
    slots: dict[str, np.ndarray]
    slot_columns: tuple[str, ...]
    spellings: dict[str, tuple[str, ...]]


def read_choices(table: Table, column: str, settings: Settings, notes: list[str]) -> Choices:
    typed = table.cells[column]
    chosen = relabel(typed, choice_labeller(settings))
    if words := sorted(set(filter(names.MISS_WORD.fullmatch, typed[chosen == ""].unique()))):
        notes.append(f"{listing(map(repr, words))} counts as no response; see --missed.")
    if settings.task == GO_NO_GO:
        chosen = _with_no_go(chosen, typed, settings, notes)
    keyed = labelled_columns(table, settings.offered or "")
    slots = {key or name: relabel(table.cells[name], option_label) for key, name in keyed}
    if any(key for key, _ in keyed):
        chosen = _picked_by_key(table, column, chosen, slots)
    spelling = usual_spellings(pd.concat([chosen, *slots.values()]), "option", settings, notes)
    labels = _in_order({*spelling.values(), *_declared(table, settings)})
    labels = _go_last(table, labels, settings) if settings.task == GO_NO_GO else labels
    if not 0 < len(labels) <= MAX_OPTIONS or (chosen == "").all():
        raise InputError(
            f"{table.name}: the column {column!r} holds {chosen[chosen != ''].nunique():,} "
            f"different choices, and primacy takes 1 to {MAX_OPTIONS}. Name another with --choice."
        )

    def codes(cells: pd.Series) -> np.ndarray:
        return pd.Index(labels).get_indexer(relabel(cells, lambda cell: spelling.get(cell, "")))

    choice, offered = codes(chosen), {key: codes(cells) for key, cells in slots.items()}
    labels = _named_for_models(labels, notes) if settings.task == GO_NO_GO else labels
    written = typed.groupby(choice).unique().drop(-1, errors="ignore")
    spellings = {labels[code]: natural_order(cells) for code, cells in written.items()}
    return Choices(labels, choice, offered, tuple(name for _, name in keyed), spellings)


def choice_labeller(settings: Settings) -> Callable[[str], str]:
    """From a cell to its label, which is empty for a miss."""
    missed = _miss_codes(settings.missed)

    def label(cell: str) -> str:
        worded = "none" not in missed and names.MISS_WORD.fullmatch(cell)
        return "" if worded or plain(cell).casefold() in missed else option_label(cell)

    return label


def labelled_columns(table: Table, text: str) -> list[tuple[str, str]]:
    """The label and column of each `LABEL=COLUMN` in a list. A bare column has the label ""."""
    if "=" not in text or text.strip() in table.columns:
        return [("", name) for name in named(table, text)]
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(label.strip() and name.strip() for label, _, name in pairs):
        raise InputError(f"In {text!r}, write every part as LABEL=COLUMN, or none.")
    return [(plain(label.strip()), table.column(name)) for label, _, name in pairs]


def _with_no_go(
    chosen: pd.Series, typed: pd.Series, settings: Settings, notes: list[str]
) -> pd.Series:
    """Pressing no key is a choice, unless that has a label of its own."""
    labels = set(chosen.unique()) - {""}
    others = labels - {plain(settings.go or "")}
    if any(map(names.NO_GO.fullmatch, others)) or (settings.go and len(labels) == 2):
        return chosen
    missed = _miss_codes(settings.missed) - {"none"}
    withheld = (chosen == "") & ~relabel(typed, plain).str.casefold().isin(missed)
    if not withheld.any():
        return chosen
    notes.append(f"{withheld.sum():,} trials without a response count as the choice {_NO_GO}.")
    return (chosen.mask(chosen != "", _GO) if len(labels) == 1 else chosen).mask(withheld, _NO_GO)


def _go_last(table: Table, labels: tuple[str, ...], settings: Settings) -> tuple[str, ...]:
    if settings.go is not None and set(labels) != {_NO_GO, _GO}:
        if plain(settings.go) not in labels:
            raise unknown_name("option", settings.go, labels)
        return tuple(sorted(labels, key=plain(settings.go).__eq__))
    if len(labels) > 1 and not any(map(names.NO_GO.fullmatch, labels)):
        raise InputError(f"{table.name}: say which of {listing(labels)} is go, with --go LABEL.")
    return tuple(sorted(labels, key=lambda label: not names.NO_GO.fullmatch(label)))


def _named_for_models(labels: tuple[str, ...], notes: list[str]) -> tuple[str, ...]:
    """Models find the go response by its label, so a lab's own labels give way to theirs."""
    if len(labels) != 2 or _PLAINLY_NO_GO.fullmatch(labels[0]):
        return labels
    notes.append(f"The choice {labels[1]!r} counts as {_GO}, and {labels[0]!r} as {_NO_GO}.")
    return _NO_GO, _GO


def _miss_codes(given: Sequence[str]) -> set[str]:
    """`-1,99` is a list of codes, and `-1,0` one number with a decimal comma."""
    codes = [plain(each.strip()) for each in given]
    listed = [plain(part.strip()) for code in codes for part in code.split(",")]
    return {code.casefold() for code in codes + listed}


def _picked_by_key(
    table: Table, column: str, keys: pd.Series, slots: dict[str, pd.Series]
) -> pd.Series:
    pressed, chosen = keys.str.lower(), keys.where(keys == "")
    for key, offered in slots.items():
        chosen = chosen.mask((pressed == key.lower()) & (offered != ""), offered)
    if chosen.isna().any():
        problem = f"picks nothing in --offered ({listing(slots)}). Add it there, or to --missed."
        raise table.error(int(chosen.isna().argmax()), column, problem)
    return chosen


def _declared(table: Table, settings: Settings) -> list[str]:
    """Options that have a true-or-false column of their own, even if nobody chose them."""
    own = [name for name in table.columns if name.startswith("offered_") and not settings.offered]
    return [
        name.removeprefix("offered_")
        for name in own
        if table.cells[name].str.lower().isin(["true", "false"]).all()
    ]


def _in_order(labels: set[str]) -> tuple[str, ...]:
    usual = (each for each in (("safe", "risky"), (_NO_GO, _GO)) if labels == set(each))
    return next(usual, natural_order(labels))
