"""What each option would have paid, its chance of doing so, and which was the better."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.reading.columns import named
from primacy.choice.reading.conditions import meets
from primacy.choice.reading.formats import OWN_COLUMNS
from primacy.choice.reading.labels import option_label, relabel
from primacy.choice.reading.options import Choices, labelled_columns
from primacy.choice.reading.settings import GO_NO_GO, Settings
from primacy.errors import InputError, unknown_name
from primacy.tables import limits
from primacy.tables.table import Table


@dataclass(frozen=True)
class ByOption:
    """Numbers from the file's `columns`, and the option that each cell belongs to, or -1.

    With many options, few of them on offer at once, this is far smaller than rows by options.
    """

    columns: tuple[str, ...]
    owners: list[np.ndarray]
    values: list[np.ndarray]

    def of(self, option: np.ndarray | int) -> np.ndarray:
        """Each row's number for an option, which may differ by row. NaN where there is none."""
        found = np.full(len(self.values[0]), np.nan)
        for owner, values in zip(self.owners, self.values, strict=True):
            found = np.where((owner == option) & (owner >= 0), values, found)
        return found

    def times(self, factor: np.ndarray) -> "ByOption":
        return replace(self, values=[each * factor for each in self.values])

    def with_chosen(self, choice: np.ndarray, reward: np.ndarray) -> "ByOption":
        paid = np.where(np.isnan(reward), -1, choice)
        return replace(self, owners=[*self.owners, paid], values=[*self.values, reward])

    def frame(self, prefix: str, labels: tuple[str, ...], order: np.ndarray) -> pd.DataFrame:
        """A column for each option, with the rows in this order."""
        if len(order) * len(labels) > limits.MAX_CELLS:
            raise InputError(
                f"Trials times options is over {limits.MAX_CELLS:,}, the limit where each option "
                "has a payoff or a probability. Read fewer participants at a time, with --where."
            )
        dense, rows = np.full((len(labels), len(order)), np.nan), np.arange(len(order))
        for owners, values in zip(self.owners, self.values, strict=True):
            owned = owners[order] >= 0
            dense[owners[order][owned], rows[owned]] = values[order][owned]
        return pd.DataFrame(dense.T, columns=[prefix + label for label in labels], copy=False)


def read_payoffs(
    table: Table, choices: Choices, offered: np.ndarray | None, settings: Settings, notes: list[str]
) -> tuple[ByOption | None, ByOption | None]:
    """The payoffs that the file gives for each option: those not shown, and those shown."""
    payoffs, forgone = settings.payoffs, settings.forgone
    if payoffs is not None and forgone is not None and "none" not in (payoffs, forgone):
        raise InputError("Give --payoffs if only the chosen one was shown, or else --forgone.")
    if forgone is None and payoffs is None and (forgone := _own(table, "forgone", choices)):
        notes.append(
            f"The payoffs in {listing(forgone.split(','))} count as shown, even if not chosen. If "
            "they were not, pass --forgone none."
        )
    payoffs = _own(table, "payoff", choices) if payoffs is None else payoffs
    hidden, shown = (_by_option(table, text, choices, offered) for text in (payoffs, forgone))
    if settings.forgone_where is None:
        return hidden, shown
    if shown is None:
        raise InputError("--forgone-where needs --forgone, with the columns of the payoffs.")
    rows = meets(table, settings.forgone_where, "--forgone-where")
    return hidden or shown, shown.times(np.where(rows, 1, np.nan))


def read_probabilities(table: Table, choices: Choices, settings: Settings) -> ByOption | None:
    """Percentages become fractions."""
    given = settings.probabilities
    listed = labelled_columns(
        table, _own(table, "probability", choices) if given is None else given
    )
    if not listed:
        return None
    columns = tuple(name for _, name in listed)
    bare = {name: table.cells[name].str.rstrip("% ") for name in columns}
    signed = any(table.cells[name].str.endswith("%").any() for name in columns)
    values = [replace(table, cells=table.cells.assign(**bare)).numbers(name) for name in columns]
    whole = 100 if signed or any((each > 1).any() for each in values) else 1
    for name, each in zip(columns, values, strict=True):
        if (outside := (each < 0) | (each > whole)).any():
            raise table.error(int(outside.argmax()), name, "is no probability or percentage.")
    owners = list(_owners([label for label, _ in listed], choices, "probability"))
    return ByOption(columns, owners, [each / whole for each in values])


def read_better(
    table: Table, choices: Choices, settings: Settings
) -> tuple[pd.Categorical, str] | None:
    """The better option of each row, and its column. It may be named as the choice is."""
    usual = "better" if "better" in table.cells else ""
    found = named(table, usual if settings.better is None else settings.better)
    if not found:
        return None
    cells = relabel(table.cells[found[0]], option_label)
    folded = {label.casefold(): code for code, label in enumerate(choices.labels)}
    exact = {label: code for code, label in enumerate(choices.labels)}
    codes = cells.map(exact).fillna(cells.str.casefold().map(folded)).fillna(-1).to_numpy(int)
    keys = {key.casefold(): slot for key, slot in choices.slots.items()}
    if keys and set(cells.str.casefold().unique()) <= {"", *keys} and settings.offered:
        codes = np.select([cells.str.casefold() == key for key in keys], list(keys.values()), -1)
    if settings.task == GO_NO_GO:  # A response may be named as in the file, and no-go by none.
        go, no_go = (
            cells.isin(map(option_label, choices.spellings.get(label, ()))) & (codes < 0)
            for label in ("go", "no-go")
        )
        withheld = np.where(cells == "", go.any(), no_go)
        codes = np.select([go, withheld], [len(choices.labels) - 1, 0], codes)
    if (unknown := (codes < 0) & (cells != "")).any():
        if settings.better is None:
            return None
        problem = (
            f"is not an option ({listing(choices.labels)}). If none is better, leave it empty."
        )
        raise table.error(int(unknown.argmax()), found[0], problem)
    return pd.Categorical.from_codes(codes, choices.labels), found[0]


def _own(table: Table, role: str, choices: Choices) -> str:
    """The columns that our own format has for a role, if the table has them all."""
    own = [f"{role}_{label}" for label in choices.labels]
    return ",".join(own) if {*OWN_COLUMNS, *own} <= set(table.columns) else ""


def _by_option(
    table: Table, text: str | None, choices: Choices, offered: np.ndarray | None
) -> ByOption | None:
    if not (listed := labelled_columns(table, text or "")):
        return None
    labels, columns = zip(*listed, strict=True)
    lone = labels == ("",) and len(choices.labels) > 1
    owners = [_not_chosen(choices, offered)] if lone else _owners(list(labels), choices, "payoff")
    return ByOption(columns, list(owners), [table.numbers(name) for name in columns])


def _owners(labels: list[str], choices: Choices, kind: str) -> Iterator[np.ndarray]:
    """The option that each column belongs to: always the same, or row by row."""
    known = {
        label: np.broadcast_to(code, choices.codes.shape)
        for code, label in enumerate(choices.labels)
    }
    if not any(labels):
        own_order = choices.slots or known
        if len(labels) != len(own_order):
            raise InputError(
                f"There are {len(labels)} {kind} columns for {len(own_order)} options "
                f"({listing(own_order)}). Give one for each, in that order, or use --offered."
            )
        return iter(own_order.values())
    known |= choices.slots
    if unknown := set(labels).difference(known):
        raise unknown_name("option", min(unknown), known)
    return (known[label] for label in labels)


def _not_chosen(choices: Choices, offered: np.ndarray | None) -> np.ndarray:
    others = np.arange(len(choices.labels)) != choices.codes[:, None]
    others = (others if offered is None else others & offered) & (choices.codes[:, None] >= 0)
    if others.sum(axis=1).max() > 1:
        raise InputError(
            "One column of forgone payoffs needs two options on offer. Give a column for each."
        )
    return np.where(others.any(axis=1), others.argmax(axis=1), -1)
