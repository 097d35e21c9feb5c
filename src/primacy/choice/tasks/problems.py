"""Tables of bandit problems: checking them, and drawing new ones as the tournament did."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from primacy.choice.checks import check_count, check_seed
from primacy.choice.tasks.payoffs import Payoffs
from primacy.choice.tournament import tournament_problems
from primacy.choice.trials import as_labels
from primacy.errors import InputError
from primacy.tables.reading import read_table

_GAMBLE = ["high", "p_high", "low", "medium"]
_LABELS, _NUMBERS = ["problem", "option"], [*_GAMBLE, "payoff", "probability", "sd"]
_FORMS = (
    "A table of problems has the columns high, p_high, low and medium (a row a problem), or "
    "option and payoff, with probability and sd if needed (a row an outcome). Either may have "
    "a column problem."
)
_MOST_ROWS = 100_000


def draw_problems(count: int = 60, *, seed: int = 0) -> pd.DataFrame:
    """New problems by the recipe of Erev et al. (2010): a third each of losses, mixed and gains.

    >>> list(draw_problems(3))
    ['problem', 'high', 'p_high', 'low', 'medium']
    """
    check_count("The number of problems", count, 1, _MOST_ROWS)
    check_seed(seed)
    random = np.random.default_rng(seed)
    least, most = random.choice([(1, 9), (10, 90), (91, 99)], count).T
    p_high = random.integers(least, most, endpoint=True) / 100
    high, low = random.uniform(0, 10, count).round(1), random.uniform(-10, 0, count).round(1)
    mean = (p_high * high + (1 - p_high) * low).round(1)
    spread = np.minimum(np.minimum(abs(mean - low), abs(mean - high)) / 2, 2)
    shift = (3 * np.arange(count) // count - 1) * (high - low)
    high, low, medium = (np.array([high, low, random.normal(mean, spread)]) + shift).round(1) + 0.0
    names = as_labels(pd.Series(np.arange(count) + 1))
    return pd.DataFrame(
        {"problem": names} | dict(zip(_GAMBLE, (high, p_high, low, medium), strict=True))
    )


def read_problems(source: str | Path) -> pd.DataFrame:
    """The table of problems in a file, or those of the "tournament". See `Bandit.from_problems`."""
    if source == "tournament":
        return tournament_problems()
    table = read_table(source)
    found = {role: table.find_column(role, [role]) for role in (*_LABELS, *_NUMBERS)}
    columns = {role: name for role, name in found.items() if name}
    if not (set(_GAMBLE) <= set(columns) or {"option", "payoff"} <= set(columns)):
        raise InputError(f"{table.name} has the columns {', '.join(table.columns[:20])}. {_FORMS}")
    for name in columns.values():
        if (empty := table.cells[name] == "").any():
            raise table.error(int(empty.argmax()), name, "is empty. Fill it in.")
        if (total := table.cells[name].str.fullmatch("(?i)totals?")).any():
            raise table.error(int(total.argmax()), name, "marks a row of totals. Remove it.")
    return pd.DataFrame(
        {
            role: table.cells[name] if role in _LABELS else table.numbers(name)
            for role, name in columns.items()
        }
    )


@dataclass(frozen=True, eq=False)
class Problems:
    """A checked table. `distribution[problem, option]` is -1 where the option is not offered."""

    table: pd.DataFrame
    names: pd.Index
    options: tuple[str, ...]
    distribution: np.ndarray
    payoffs: Payoffs
    p_high: np.ndarray | None

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Problems":
        if not 0 < len(table) <= _MOST_ROWS:
            raise InputError(f"A table of problems needs from 1 to {_MOST_ROWS:,} rows. {_FORMS}")
        table = table.reset_index(drop=True)
        gambles = set(_GAMBLE) <= set(table)
        outcomes = _from_gambles(table) if gambles else _from_outcomes(table)
        names, options = (pd.Index(outcomes[name].unique()) for name in ("problem", "option"))
        numbers = outcomes[["payoff", "probability", "sd"]].to_numpy()
        distribution = np.full((len(names), len(options)), -1)
        distributions: list[Any] = []
        for (name, option), rows in outcomes.groupby(["problem", "option"]).indices.items():
            if abs((total := numbers[rows, 1].sum()) - 1) > 1e-3:
                raise InputError(
                    f"The probabilities of option {option!r} in problem {name!r} add up to "
                    f"{total:g}. They must add up to 1."
                )
            distribution[names.get_loc(name), options.get_loc(option)] = len(distributions)
            distributions.append(tuple(numbers[rows].T))
        p_high = _numbers(table, "p_high") if gambles else None
        return cls(table, names, tuple(options), distribution, Payoffs.of(distributions), p_high)


def _from_gambles(table: pd.DataFrame) -> pd.DataFrame:
    names = (
        _labels(table, "problem") if "problem" in table else as_labels(table.index.to_series() + 1)
    )
    if names.duplicated().any():
        repeated = names[names.duplicated()].iloc[0]
        raise InputError(f"The problem {repeated!r} has two rows. Give each its own name.")
    p_high = _numbers(table, "p_high", 0, 1)
    kinds = ("safe", "medium", 1.0), ("risky", "high", p_high), ("risky", "low", 1 - p_high)
    return pd.concat(
        names.to_frame("problem").assign(
            option=option, payoff=_numbers(table, column), probability=chance, sd=0.0
        )
        for option, column, chance in kinds
    )


def _from_outcomes(table: pd.DataFrame) -> pd.DataFrame:
    if not {"option", "payoff"} <= set(table):
        raise InputError(f"{_FORMS} This one has {', '.join(map(str, table.columns[:20]))}.")
    table = table.assign(problem=table.get("problem", "1"), sd=table.get("sd", 0.0))
    outcomes = pd.DataFrame({name: _labels(table, name) for name in ("problem", "option")})
    evenly = 1 / outcomes.groupby(["problem", "option"]).transform("size")
    return outcomes.assign(
        payoff=_numbers(table, "payoff"),
        probability=_numbers(table, "probability", 0, 1) if "probability" in table else evenly,
        sd=_numbers(table, "sd", 0),
    )


def _labels(table: pd.DataFrame, column: str) -> pd.Series:
    if (missing := table[column].isna()).any():
        raise InputError(f"Row {missing.argmax() + 1} of the problems has no {column}. Fill it in.")
    return as_labels(table[column])


def _numbers(
    table: pd.DataFrame, column: str, low: float = -np.inf, high: float = np.inf
) -> np.ndarray:
    numbers = pd.to_numeric(table[column], errors="coerce").to_numpy(float)
    if (wrong := ~(np.isfinite(numbers) & (numbers >= low) & (numbers <= high))).any():
        wanted = f"a number from {low:g} to {high:g}" if low > -np.inf else "a number"
        raise InputError(
            f"Row {wrong.argmax() + 1} of the problems has '{table[column].iloc[wrong.argmax()]}' "
            f"for {column}. It must be {wanted}."
        )
    return numbers
