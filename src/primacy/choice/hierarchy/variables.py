"""The columns that formulas name, read as levels or as numbers."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from primacy.choice.auditing import listing
from primacy.choice.trials import Trials, as_label, natural_order
from primacy.errors import InputError, unknown_name
from primacy.progress import log
from primacy.tables import numbers
from primacy.tables.table import name_key

MOST_LEVELS = 20

_RESPONSES = ("participant", "choice", "reward", "state", "second_choice", "gain", "loss")
_ROLES = ("block", "problem", "condition", "context")
# Numbers under these names are codes, whose order and spacing mean nothing.
_CODED = re.compile(
    r".*(group|grp|condition|cond|site|cohort|diagnosis|type|version)(id|code|n[or]|num|number)?"
    r"|arm|dx|sex|gender|treatment|drug|genotype|experiment|study|file"
)
_MISSING = numbers.MISSING - {"none"}  # No drug is a level.
_MISSING_CODES = (-9999, -999, -99, 99, 999, 9999)


def column_names(trials: Trials) -> list[str]:
    """Those that a formula may hold."""
    return [name for name in (*trials.covariates, *trial_columns(trials)) if isinstance(name, str)]


def column_of(trials: Trials, written: str) -> str:
    """The column that a name in a formula stands for, whatever its case."""
    known = column_names(trials)
    alike = {name for name in known if name_key(name) == name_key(written) != ""}
    if written in known or len(alike) == 1:
        return written if written in known else alike.pop()
    if any(written in (role, trials.source.columns.get(role)) for role in _RESPONSES):
        raise InputError(
            f"{written} cannot be a term: the model already accounts for each participant and for "
            "what happens in a trial. Use a column that describes people or conditions."
        )
    unknown = unknown_name("column", written, set(known))
    raise InputError(f"{unknown} A table of groups and covariates is joined with --participants.")


def read_variable(trials: Trials, name: str, as_levels: bool) -> pd.Series:
    """A value for each trial: floats, or categories in alphabetical order."""
    given = _column(trials, name)
    labels = _labels(given)
    _check_complete(trials, name, (labels.isna() | labels.str.lower().isin(_MISSING)).to_numpy())
    roles = [*_ROLES, *(trials.source.columns.get(role) for role in _ROLES)]
    coded = name in roles or _CODED.fullmatch(name_key(name))
    if not (as_levels or coded) and (values := _numbers(labels, given)) is not None:
        _check_numbers(trials, name, values)
        if 2 < len(distinct := np.unique(values)) <= 5 and (distinct % 1 == 0).all():
            log.info("%s counts as a number, with one slope. For levels, write C(%s).", name, name)
        return values
    if not as_levels and pd.api.types.is_numeric_dtype(given):
        _check_numbers(trials, name, given.astype(float))
    return _levels(name, labels, trials.source.keep_case)


def level_named(written: str, values: pd.Series) -> str:
    """The level that a formula names as the baseline."""
    levels, wanted = list(values.cat.categories), tidy(written)
    alike = [level for level in levels if level.casefold() == wanted.casefold()]
    if wanted not in levels and len(alike) != 1:
        raise unknown_name(f"level of {values.name}", written, levels)
    return wanted if wanted in levels else alike[0]


def tidy(label: str) -> str:
    """
    >>> tidy(" low\u00a0 dose "), tidy("2.0")
    ('low dose', '2')
    """
    spaced = " ".join(unicodedata.normalize("NFC", label).split())
    return re.sub(r"^(-?[0-9]+)\.0{1,2}$", r"\1", spaced)


def trial_columns(trials: Trials) -> dict[str, str]:
    """The frame's columns by name. One that was given a role also answers to its name on file."""
    on_file = {trials.source.columns.get(role, role): role for role in _ROLES}
    own = {name: name for name in trials.frame if name not in _RESPONSES}
    return {name: role for name, role in on_file.items() if role in trials.frame} | own


def _column(trials: Trials, name: str) -> pd.Series:
    column = trial_columns(trials).get(name)
    own = None if column is None else trials.frame[column].reset_index(drop=True).rename(name)
    if name not in trials.covariates and own is not None:
        return own
    listed = trials.covariates[name].loc[trials.frame["participant"]].reset_index(drop=True)
    if own is not None:
        first, second = (_labels(each).str.casefold() for each in (own, listed))
        if (differs := first.notna() & (first != second)).any():
            raise InputError(
                f"The trials and the table of participants both have a column {name!r}, and differ "
                f"on participant {trials.frame['participant'].iloc[differs.argmax()]}. Rename one."
            )
    return listed


def _labels(cells: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(cells)
    labels = pd.array([tidy(as_label(each)) for each in distinct], dtype="str")
    return pd.Series(labels.take(codes, allow_fill=True), name=cells.name)


def _numbers(labels: pd.Series, given: pd.Series) -> pd.Series | None:
    """None unless most of the distinct cells are numbers."""
    if pd.api.types.is_numeric_dtype(given) and not pd.api.types.is_bool_dtype(given):
        return given.astype(float)
    distinct = pd.Series(labels.unique())
    mark = numbers.evident_decimal(distinct)
    values = numbers.parse(distinct, mark or ".")
    if np.isnan(values).mean() >= 0.5:
        return None
    doubtful = np.isnan(values) if mark else values != numbers.parse(distinct, ",")
    if doubtful.any():
        raise InputError(
            f"The column {labels.name!r} holds numbers, but {distinct[doubtful.argmax()][:40]!r} "
            f"is not plainly one. Correct it, or write C({labels.name}) if these are levels."
        )
    return labels.map(dict(zip(distinct, values, strict=True))).astype(float)


def _levels(name: str, labels: pd.Series, keep_case: bool) -> pd.Series:
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    usual: dict[str, str] = {}
    spelling = {
        label: usual.setdefault(label if keep_case else label.casefold(), label)
        for label in counts.index
    }
    if len(usual) > MOST_LEVELS:
        raise InputError(
            f"The column {name!r} has {len(usual):,} levels ({listing(map(repr, usual), 3)}), and "
            f"the limit is {MOST_LEVELS}. Merge some, or write them as plain numbers."
        )
    if merged := [f"{label} = {to}" for label, to in spelling.items() if label != to]:
        log.info("Counted as one %s: %s; --keep-case keeps them apart.", name, listing(merged))
    order = natural_order(label.casefold() for label in usual)
    levels = sorted(usual.values(), key=lambda label: (order.index(label.casefold()), label))
    return labels.map(spelling).astype(pd.CategoricalDtype(levels))


def _leave_out(trials: Trials, people: Sequence[str]) -> str:
    column = trials.source.columns.get("participant", "participant")
    example = f" '{column}!={','.join(people)}'" * ("," not in column and len(people) <= 40)
    return f"leave them out with --where{example}."


def _check_complete(trials: Trials, name: str, missing: np.ndarray) -> None:
    if missing.any():
        people = trials.frame["participant"][missing].unique()
        raise InputError(
            f"{name} is missing for {len(people)} of {len(trials.participants)} participants "
            f"({listing(people)}), on {missing.sum():,} trials. Fill it in, or "
            f"{_leave_out(trials, people)}"
        )


def _check_numbers(trials: Trials, name: str, values: pd.Series) -> None:
    _check_complete(trials, name, ~np.isfinite(values.to_numpy()))
    coded, rest = values.isin(_MISSING_CODES), values[~values.isin(_MISSING_CODES)]
    far = coded & ((values - values.clip(rest.min(), rest.max())).abs() > rest.max() - rest.min())
    if far.any() and rest.nunique() > 1:
        people = trials.frame["participant"][far.to_numpy()].unique()
        raise InputError(
            f"{name} is {values[far].iloc[0]:g} for {listing(people)}, which looks like a code for "
            f"a missing value. Fill it in, or {_leave_out(trials, people)}"
        )
