"""What was on offer on each trial."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from primacy.choice.auditing import listing
from primacy.choice.reading import names
from primacy.choice.reading.columns import Columns, named
from primacy.choice.reading.labels import groups_of, identifiers, option_label, plain, relabel
from primacy.choice.reading.options import Choices
from primacy.choice.reading.settings import Settings
from primacy.errors import InputError
from primacy.tables.grid import SAMPLE_ROWS
from primacy.tables.table import Table

_ENOUGH_TRIALS, _ENOUGH_BLOCKS, _TRIALS_AN_OPTION = 40, 6, 5


@dataclass(frozen=True)
class Offers:
    """`offered` is rows by options, or None if all always were. `codes` numbers the sets.

    `context` has the columns of `--options-by`, if they turned out to share their labels.
    """

    offered: np.ndarray | None
    codes: np.ndarray
    roles: dict[str, str] = field(default_factory=dict)
    context: tuple[str, ...] = ()


def read_offers(
    table: Table,
    columns: Columns,
    choices: Choices,
    block: np.ndarray,
    settings: Settings,
    notes: list[str],
) -> Offers:
    if choices.slots and settings.options_by:
        raise InputError("--offered and --options-by both say what was on offer. Give only one.")
    roles: dict[str, str] = {}
    offered: np.ndarray | None
    if choices.slots:
        roles, offered = {"offered": str(settings.offered)}, _in_slots(choices)
    elif by := named(table, settings.options_by or "", "condition"):
        roles = {"options_by": ", ".join(by)}
        group = groups_of(identifiers(table, by, "set of options"))
        chosen = _chosen_in(group, choices)
        if _share_labels(chosen):
            if settings.context is not None:
                return Offers(None, np.zeros(len(table), int), roles)
            notes.append(
                f"Every {roles['options_by']} has the same labels, so each is a context, with "
                "values of its own. If they share their values, pass --context none."
            )
            return Offers(None, np.zeros(len(table), int), roles, by)
        if (chosen.sum(axis=0) > 1).any() and settings.context is None:
            notes.append("An option keeps one value in all of its sets; see --context.")
        offered = (chosen | ~chosen.any(axis=1, keepdims=True))[group]
    elif any(f"offered_{label}" in table.cells for label in choices.labels):
        offered = np.transpose([_truth(table, f"offered_{label}") for label in choices.labels])
    else:
        offered = _by_block(table.name, choices, block, notes) if settings.offered is None else None
    if offered is None:
        return Offers(None, np.zeros(len(table), int))
    _check_chosen(table, columns.choice, choices, offered)
    return Offers(offered, groups_of(*np.packbits(offered, axis=1).T), roles)


def evident_offers(table: Table, columns: Columns, choices: Choices) -> str | None:
    """Two columns, such as left and right, one of which holds the choice on every trial."""
    made = choices.codes >= 0
    if len(choices.labels) < 3 or made.sum() < _ENOUGH_TRIALS:
        return None
    chosen, options = np.array(choices.labels, dtype=object)[choices.codes[made]], {}
    first = np.flatnonzero(made)[:SAMPLE_ROWS]
    for name in table.cells.columns.drop(columns.choice):
        sample = relabel(table.cells[name].take(first), option_label).to_numpy()
        if 0.05 < (sample == chosen[:SAMPLE_ROWS]).mean() < 0.95 and "," not in name:
            options[name] = relabel(table.cells[name], option_label)[made]
    holds = {name: (cells == chosen).to_numpy() for name, cells in options.items()}
    for left, right in combinations(list(options)[:20], 2):
        if (holds[left] != holds[right]).all():
            return f"{left},{right}"
    return None


def _in_slots(choices: Choices) -> np.ndarray:
    rows = np.arange(len(choices.codes))
    offered = np.zeros((len(rows), len(choices.labels) + 1), dtype=bool)  # The last is for -1.
    for slot in choices.slots.values():
        offered[rows, slot] = True
    return offered[:, :-1]


def _chosen_in(group: np.ndarray, choices: Choices) -> np.ndarray:
    """Groups by options."""
    seen = np.zeros((group.max() + 1, len(choices.labels) + 1), dtype=bool)
    seen[group, choices.codes] = True
    return seen[:, :-1]


def _share_labels(chosen: np.ndarray) -> bool:
    """Labels such as left and right turn up in every set, unless one was always preferred."""
    sizes = chosen.sum(axis=1)
    whole = sizes == chosen.shape[1]
    return bool(whole.sum() > 1 and 2 * whole.sum() > (sizes > 1).sum())


def _check_chosen(table: Table, column: str, choices: Choices, offered: np.ndarray) -> None:
    absent = (choices.codes >= 0) & ~offered[np.arange(len(table)), choices.codes]
    if absent.any():
        row = int(absent.argmax())
        problem = (
            f"is not on offer ({listing(np.array(choices.labels)[offered[row]])}). If it is a key "
            "or a side, write --offered KEY=COLUMN,KEY=COLUMN. If it marks a miss, use --missed."
        )
        raise table.error(row, column, problem)


def _by_block(
    name: str, choices: Choices, block: np.ndarray, notes: list[str]
) -> np.ndarray | None:
    """Options that fall into sets, no two of which ever share a block, were offered as those."""
    count, made = len(choices.labels), choices.codes >= 0
    played = coo_array((np.ones(made.sum()), (block[made], choices.codes[made]))).tocsr()
    played.resize(block.max() + 1, count)
    sets, set_of_option = connected_components(played.T @ played, directed=False)
    if sets == 1 or np.bincount(set_of_option).min() < 2:
        if 1 < np.diff(played.indptr).max() < count:
            doubt = f"No block uses all {count} options."
            remedy = "say what was on offer with --offered or --options-by"
            # Many long blocks would have met them all. Stray keys are another matter.
            long = (played.sum(axis=1) >= _TRIALS_AN_OPTION * count).sum() >= _ENOUGH_BLOCKS
            if long and played.sum(axis=0).min() > made.sum() / count / 4:
                raise InputError(
                    f"{name}: {doubt} If all were on offer, pass --offered none. If not, {remedy}."
                )
            notes.append(f"{doubt} All count as on offer; if they were not, {remedy}.")
        return None
    groups = ["+".join(np.array(choices.labels)[set_of_option == each]) for each in range(sets)]
    notes.append(f"Each block is taken to offer one of these sets of options: {listing(groups)}.")
    set_of_block = np.zeros(block.max() + 1, dtype=int)
    set_of_block[block[made]] = set_of_option[choices.codes[made]]
    return set_of_block[block, None] == set_of_option


def _truth(table: Table, column: str) -> Sequence[bool] | np.ndarray:
    if column not in table.cells:
        return np.ones(len(table), dtype=bool)
    said = relabel(table.cells[column], plain).str.lower().map(names.TRUTH)
    if said.isna().any():
        raise table.error(int(said.isna().argmax()), column, "must be true or false.")
    return said.to_numpy(dtype=bool)
