"""Tables whose columns tell their task: our own `trials.csv`, and hBayesDM's formats."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from primacy.choice.reading.columns import matching
from primacy.choice.reading.labels import option_label, relabel
from primacy.choice.reading.settings import GO_NO_GO, TWO_STEP, Settings
from primacy.tables.table import Table

OWN_COLUMNS = ["participant", "block", "trial", "choice", "reward"]

Implied = tuple[Table, dict[str, Any]]  # The table, and the settings that it implies.


def with_known_format(table: Table, settings: Settings, notes: list[str]) -> tuple[Table, Settings]:
    """Fill in the settings that the user left open, where the columns decide them."""
    implied: dict[str, Any] = {}
    for description, recognise in _FORMATS.items():
        if found := recognise(table, settings):
            table, implied = found
            notes.append(f"Read as {description}.")
            break
    left_open = {k: v for k, v in implied.items() if getattr(settings, k) == getattr(Settings, k)}
    return table, replace(settings, **left_open)


def _own(table: Table, settings: Settings) -> Implied | None:
    if table.columns[:5] != OWN_COLUMNS or "task" not in table.cells:
        return None
    task = table.cells["task"].unique()
    if len(task) > 1:
        return None
    implied: dict[str, Any] = {name: name for name in OWN_COLUMNS}
    implied |= {n: n if n in table.cells else "none" for n in ("context", "forced", "better")}
    implied |= (
        {"state": "state", "second_choice": "second_choice"}
        if "second_choice" in table.cells
        else {}
    )
    implied |= {"task": task[0] or None, "missing_reward": "unseen", "missed": ("none",)}
    implied |= {"keep_case": True, "keep_practice": True}
    return replace(table, cells=table.cells.drop(columns="task")), implied


def _go_no_go(table: Table, settings: Settings) -> Implied | None:
    if not _has(table, "subjid", "cue", "keypressed", "outcome"):
        return None
    (key,) = matching(table, ["keypressed"])
    pressed = set(relabel(table.cells[key], option_label))
    if settings.task not in (None, GO_NO_GO) or not pressed <= {"0", "1", ""}:
        return None
    return table, {"task": GO_NO_GO}


def _two_step(table: Table, settings: Settings) -> Implied | None:
    known = _has(table, "level1choice", "level2choice") and settings.task is None
    return (table, {"task": TWO_STEP}) if known else None


def _pairs(table: Table, settings: Settings) -> Implied | None:
    """`type` 12 offers stimuli 1 and 2, and `choice` is 1 for the first and 0 for the second."""
    if not _has(table, "subjid", "type", "choice", "reward") or settings.offered:
        return None
    pair, chosen = (relabel(table.cells[table.column(n)], option_label) for n in ("type", "choice"))
    first, second = pair.str[0], pair.str[1]
    two_stimuli = pair.str.fullmatch("[1-9]{2}") & (first != second)
    if not two_stimuli.all() or not {"0", "1"} <= set(chosen) or "2" in set(chosen):
        return None
    unordered = pair.where(first < second, second + first)
    added = {"first stimulus": first, "second stimulus": second, "stimulus pair": unordered}
    # Where a stimulus is in two pairs, its value must go with it.
    apart = pd.concat([first, second]).nunique() == 2 * unordered.nunique()
    implied = {"task": "pairs", "offered": "1=first stimulus,0=second stimulus"}
    implied["context"] = "stimulus pair" if apart else "none"
    return replace(table, cells=table.cells.assign(**added)), implied


def _has(table: Table, *keys: str) -> bool:
    return all(len(matching(table, [key])) == 1 for key in keys)


_FORMATS: dict[str, Callable[[Table, Settings], Implied | None]] = {
    "primacy's own table of trials, in which an empty reward was not shown": _own,
    "hBayesDM's go/no-go format": _go_no_go,
    "hBayesDM's two-step format": _two_step,
    "hBayesDM's format for pairs, in which choice 1 is the first stimulus of the type": _pairs,
}
