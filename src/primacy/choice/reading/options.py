"""What was chosen on each trial, and what was on offer."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from primacy.choice.auditing import listing
from primacy.choice.reading.columns import named
from primacy.choice.reading.labels import (
    groups_of,
    identifiers,
    option_label,
    plain,
    relabel,
)
from primacy.choice.reading.settings import Settings
from primacy.choice.trials import natural_order
from primacy.errors import InputError
from primacy.tables.table import Table

MAX_OPTIONS = 200
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


@dataclass(frozen=True)
class Choices:
    """Options as positions in `labels`, with -1 for none.

    `slots` has a column for each column of `--offered`, under the choice that picks it if there
    is one, and else under its name.
    """

    labels: tuple[str, ...]
    codes: np.ndarray
    slots: dict[str, np.ndarray]
    spellings: dict[str, tuple[str, ...]]


def read_choices(table: Table, column: str, settings: Settings, notes: list[str]) -> Choices:
    typed = table.cells[column]
    missed = _miss_codes(settings.missed)
    chosen = relabel(typed, lambda c: "" if plain(c).casefold() in missed else option_label(c))
    keyed = labelled_columns(table, settings.offered or "")
    slots = {key or name: relabel(table.cells[name], option_label) for key, name in keyed}
    if any(key for key, _ in keyed):
        chosen = _picked_by_key(table, column, chosen, slots)
    spelling = _spelling(pd.concat([chosen, *slots.values()]), settings, notes)
    labels = _in_order({*spelling.values(), *_declared(table, settings)})
    if not 0 < len(labels) <= MAX_OPTIONS or (chosen == "").all():
        raise InputError(
            f"{table.name}: the column {column!r} holds {chosen[chosen != ''].nunique():,} "
            f"different choices, and primacy takes 1 to {MAX_OPTIONS}. Name another with --choice."
        )

    def codes(cells: pd.Series) -> np.ndarray:
        return pd.Index(labels).get_indexer(relabel(cells, lambda cell: spelling.get(cell, "")))

    choice = codes(chosen)
    written = typed.groupby(choice).unique().drop(-1, errors="ignore")
    spellings = {labels[code]: natural_order(cells) for code, cells in written.items()}
    return Choices(labels, choice, {key: codes(cells) for key, cells in slots.items()}, spellings)


def labelled_columns(table: Table, text: str) -> list[tuple[str, str]]:
    """The label and column of each `LABEL=COLUMN` in a list. A bare column has the label ""."""
    if "=" not in text or text.strip() in table.columns:
        return [("", name) for name in named(table, text)]
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(label.strip() and name.strip() for label, _, name in pairs):
        raise InputError(f"In {text!r}, write every part as LABEL=COLUMN, or none.")
    return [(plain(label.strip()), table.column(name)) for label, _, name in pairs]


def on_offer(table: Table, column: str, choices: Choices, settings: Settings) -> np.ndarray | None:
    """Rows by options, or None where nothing says that the offer changes."""
    if choices.slots and settings.options_by:
        raise InputError("--offered and --options-by both say what was on offer. Give only one.")
    every = np.arange(len(choices.labels))
    if choices.slots:
        offered = np.any([slot[:, None] == every for slot in choices.slots.values()], axis=0)
    elif by := named(table, settings.options_by or "", "condition"):
        offered = _chosen_in(groups_of(identifiers(table, by, "set of options")), choices)
    elif any(f"offered_{label}" in table.cells for label in choices.labels):
        offered = np.transpose([_truth(table, f"offered_{label}") for label in choices.labels])
    else:
        return None
    absent = (choices.codes >= 0) & ~offered[np.arange(len(table)), choices.codes]
    if absent.any():
        row = int(absent.argmax())
        problem = (
            f"is not on offer ({listing(np.array(choices.labels)[offered[row]])}). If it is a key "
            "or a side, write --offered KEY=COLUMN,KEY=COLUMN. If it marks a miss, use --missed."
        )
        raise table.error(row, column, problem)
    return offered


def offers_by_block(choices: Choices, block: np.ndarray, notes: list[str]) -> np.ndarray | None:
    """Options that fall into sets, no two of which ever share a block, were offered as those."""
    count, made = len(choices.labels), choices.codes >= 0
    played = coo_array((np.ones(made.sum()), (block[made], choices.codes[made]))).tocsr()
    played.resize(block.max() + 1, count)
    sets, set_of_option = connected_components(played.T @ played, directed=False)
    if sets == 1 or np.bincount(set_of_option).min() < 2:
        if 1 < np.diff(played.indptr).max() < count:
            notes.append(
                f"No block uses all {count} options, yet all count as on offer. If they were not, "
                "say what was with --offered or --options-by."
            )
        return None
    groups = ["+".join(np.array(choices.labels)[set_of_option == each]) for each in range(sets)]
    notes.append(f"Each block is taken to offer one of these sets of options: {listing(groups)}.")
    set_of_block = np.zeros(block.max() + 1, dtype=int)
    set_of_block[block[made]] = set_of_option[choices.codes[made]]
    return set_of_block[block, None] == set_of_option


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


def _spelling(cells: pd.Series, settings: Settings, notes: list[str]) -> dict[str, str]:
    """Each label's commonest spelling, as caps lock turns f into F."""
    counts = cells[cells != ""].value_counts()
    alike = defaultdict(list)
    for label in sorted(counts.index, key=lambda label: (-counts[label], label)):
        alike[label if settings.keep_case else normalize("NFKC", label).casefold()].append(label)
    if merged := [" = ".join(each) for each in alike.values() if len(each) > 1]:
        notes.append(f"Counted as one option: {listing(merged)}; --keep-case keeps them apart.")
    return {label: each[0] for each in alike.values() for label in each}


def _declared(table: Table, settings: Settings) -> list[str]:
    """Options that have a true-or-false column of their own, even if nobody chose them."""
    own = [name for name in table.columns if name.startswith("offered_") and not settings.offered]
    return [
        name.removeprefix("offered_")
        for name in own
        if table.cells[name].str.lower().isin(["true", "false"]).all()
    ]


def _in_order(labels: set[str]) -> tuple[str, ...]:
    return ("safe", "risky") if labels == {"safe", "risky"} else natural_order(labels)


def _chosen_in(group: np.ndarray, choices: Choices) -> np.ndarray:
    seen = np.zeros((group.max() + 1, len(choices.labels) + 1), dtype=bool)
    seen[group, choices.codes] = True
    seen[~seen[:, :-1].any(axis=1)] = True  # A group of nothing but missed trials.
    return seen[group, :-1]


def _truth(table: Table, column: str) -> Sequence[bool] | np.ndarray:
    if column not in table.cells:
        return np.ones(len(table), dtype=bool)
    said = relabel(table.cells[column], plain).str.lower().map(_TRUTH)
    if said.isna().any():
        raise table.error(int(said.isna().argmax()), column, "must be true or false.")
    return said.to_numpy(dtype=bool)
