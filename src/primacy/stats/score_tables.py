"""Reading anyone's long table of scores: one row for each evaluation of each run."""

import re
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np
import pandas as pd

from primacy.errors import InputError, unknown_name
from primacy.stats.scores import NORMALIZED, RETURN, RUN, Scores, listed
from primacy.tables.table import Table, name_key, without_totals

_NORMALIZED_NAMES = "human_normalized human_normalised human_normalized_score hns normalized_score"
# For each role, groups of usual names. A later group counts only where no earlier one is found.
USUAL_NAMES = {
    "agent": ("agent algorithm algo alg method", "label arm variant model exp_name group"),
    "task": ("task env environment env_id env_name task_name game",),
    "seed": ("seed random_seed", "run run_id trial repeat replicate"),
    "env_step": (
        "env_step env_steps environment_step environment_steps",
        "agent_step agent_steps step steps timestep timesteps global_step total_timesteps "
        "time_total_timesteps",
        "frame frames",
    ),
    "return": (
        _NORMALIZED_NAMES,
        "return returns eval_return episode_return episodic_return mean_return score final_score "
        "reward eval_reward episode_reward mean_reward eval_mean_reward "
        "charts_episodic_return eval_episodic_return rollout_ep_rew_mean",
        "value",
    ),
}
# A column of numbers that is named like a score, and not like its spread or a setting.
_SCORE_WORD = re.compile(r"return|reward|score|(?<![a-z])(rew|ret)(?![a-z])", re.I)
_OTHER_WORD = re.compile(
    r"std|min$|max$|scal|clip|(?<![a-z])(sd|se|sem|var|ci|min|max|low|high|err|error)(?![a-z])",
    re.I,
)


def check_roles(columns: Mapping[str, str]) -> None:
    if unknown := set(columns) - set(USUAL_NAMES):
        raise unknown_name("column role", min(unknown), USUAL_NAMES)


def is_score_name(name: str) -> bool:
    return bool(_SCORE_WORD.search(name)) and not _OTHER_WORD.search(name)


def has_runs(table: Table, given: Mapping[str, str]) -> bool:
    """Whether a column names the agent, the task or the seed."""
    return any(_columns_for(role, table, given) for role in RUN)


def _without_totals(table: Table) -> Table:
    """An agent may well be called `mean`, but only a row of totals leaves cells empty."""
    return without_totals(table) if table.cells.iloc[-1].eq("").any() else table


def scores_in(
    table: Table, given: Mapping[str, str], labels: Mapping[str, str] | None = None
) -> Scores:
    """`given` has the column for a role whose name is not a usual one, and `labels` the agent,
    task or seed of all rows where no column does."""
    table, labels = _without_totals(table), labels or {}
    found = {role: _columns_for(role, table, given) for role in USUAL_NAMES}
    if not found["return"]:
        raise InputError(
            f"{table.name} has no column of scores among {listed(table.columns)}. "
            "Name it with --column return=NAME."
        )
    (score,), notes = found["return"], list(table.notes)
    normalized = name_key(score) in map(name_key, _NORMALIZED_NAMES.split())
    if "return" not in given and (rivals := _other_scores(table, score)):
        if not normalized:
            raise InputError(
                f"{table.name}: the columns {' and '.join(map(repr, [score, *rivals]))} could each "
                "be the score. Choose one with --column return=NAME."
            )
        notes.append(f"{table.name}: took the normalised scores in {score!r}, not {rivals[0]!r}.")
    frame = pd.DataFrame(
        {role: _labels(table, role, found[role], labels.get(role), notes) for role in RUN}
    )
    frame["env_step"] = _steps(table, found["env_step"])
    frame["return"] = table.numbers(score)
    if not (found["seed"] or found["env_step"] or "seed" in labels):
        frame["seed"] = frame.groupby(["agent", "task"]).cumcount().astype("str")
        notes.append(f"{table.name} has no seed or step column, so each row counts as a run.")
    scored = frame["return"].notna().to_numpy()
    if not scored.all():
        first = table.place(int(scored.argmin()))
        notes.append(f"Skipped {(~scored).sum()} row(s) without a score, the first at {first}.")
    _refuse_repeats(table, frame[scored])
    return Scores(
        evaluations=frame[scored].reset_index(drop=True),
        runs=frame[RUN].drop_duplicates(ignore_index=True),
        measure=NORMALIZED if normalized else RETURN,
        notices=tuple(notes),
    )


def _columns_for(role: str, table: Table, given: Mapping[str, str]) -> list[str]:
    if role in given:
        several = role in RUN and given[role] not in table.cells
        return [table.column(n) for n in (given[role].split(",") if several else [given[role]])]
    for names in USUAL_NAMES[role]:
        found = table.find_column(role, names.split(), f"Choose one with --column {role}=NAME.")
        if found and not (names == _NORMALIZED_NAMES and _has_gaps(table, found)):
            return [found]
    return []


def _other_scores(table: Table, score: str) -> list[str]:
    """Normalised scores do not count: they were passed over only because they have gaps."""
    normalized = set(map(name_key, _NORMALIZED_NAMES.split()))
    named = [c for c in table.columns if is_score_name(c)]
    others = [c for c in named if c != score and name_key(c) not in normalized]
    return [c for c in others if np.isfinite(table.numbers(c, strict=False)).any()]


def _has_gaps(table: Table, normalized: str) -> bool:
    """Whether some rows have a raw score but no normalised one, as in a table of two suites."""
    raw = {name_key(name) for names in USUAL_NAMES["return"][1:] for name in names.split()}
    absent = table.missing(normalized)
    return any((absent & ~table.missing(c)).any() for c in table.columns if name_key(c) in raw)


def _labels(
    table: Table, role: str, columns: list[str], label: str | None, notes: list[str]
) -> pd.Series:
    if label and not columns:
        return pd.Series(label, index=table.cells.index, dtype="str")
    if not columns:
        name = PurePath(table.sources[0].name).name.split(".")[0].removeprefix("the data frame")
        label = {"agent": name or "agent", "task": "task", "seed": "0"}[role]
        if role != "seed":
            notes.append(f"{table.name} has no {role} column, so all rows count as {label!r}.")
        return pd.Series(label, index=table.cells.index, dtype="str")
    for column in columns:
        if (empty := table.cells[column].eq("")).any():
            raise table.error(int(empty.argmax()), column, f"is empty. Fill in each row's {role}.")
    labels = table.cells[columns[0]]
    for column in columns[1:]:
        labels = labels + "/" + table.cells[column]
    return labels.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True) if role == "seed" else labels


def _steps(table: Table, columns: list[str]) -> np.ndarray:
    if not columns:
        return np.full(len(table), np.nan)
    steps = table.numbers(columns[0])
    if not (valid := steps >= 0).all() and not np.isnan(steps).all():
        raise table.error(int(valid.argmin()), columns[0], "is not a step. Give one from 0 up.")
    return steps


def _refuse_repeats(table: Table, frame: pd.DataFrame) -> None:
    key = frame.groupby([*RUN, "env_step"], dropna=False, sort=False).ngroup()
    if (repeated := key.duplicated()).any():
        row = int(repeated.idxmax())
        earlier = int(key.eq(key[row]).idxmax())
        raise InputError(
            f"{table.place(row)} has the same agent, task, seed and step as "
            f"{table.place(earlier)}. Remove one, or name the column that tells them apart, as in "
            "--column seed=NAME or --column agent=NAME,OTHER."
        )
