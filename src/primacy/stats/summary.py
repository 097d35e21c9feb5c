"""Everything that a report on scores shows, with what its reader should be warned of."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import combinations
from pathlib import Path

import pandas as pd

from primacy.errors import InputError
from primacy.files import write_csv
from primacy.outputs import publishing
from primacy.progress import progress
from primacy.stats.aggregates import aggregates_of, profiles_of, target_of
from primacy.stats.comparisons import improvement_of
from primacy.stats.curves import Curves
from primacy.stats.intervals import IntervalName, intervals_named
from primacy.stats.scores import Scores, listed
from primacy.stats.selection import FINAL, Selection, final_scores
from primacy.stats.sources import ScoreSource, as_scores
from primacy.stats.success import success_of

MAX_AGENTS, MAX_TASKS, MAX_RUNS = 100, 500, 100_000
# With more agents than this, each is compared only with the best.
_AGENTS_IN_ALL_PAIRS = 6
_RESAMPLES_FOR_CURVES = 2_000


@dataclass(frozen=True, kw_only=True)
class ScoreSummary:
    """The tables of the functions in `primacy.stats`, and how they were made.

    `incomplete` has a row for each short or missing run, and `notices` says what was done
    about them. `success` has the mean success rate, where runs report one.
    """

    aggregates: pd.DataFrame
    improvement: pd.DataFrame
    profiles: pd.DataFrame
    sample_efficiency: pd.DataFrame
    learning_curves: pd.DataFrame
    final_scores: pd.DataFrame
    incomplete: pd.DataFrame
    resets: pd.DataFrame
    success: pd.DataFrame
    notices: tuple[str, ...]
    provenance: tuple[str, ...]
    measure: str
    at: float | None
    target: float
    interval: IntervalName
    resamples: int
    confidence: float
    seed: int

    def save(self, out: str | Path, *, overwrite: bool = False) -> None:
        """Write each table to the folder `out`, as a CSV file of its name."""
        with publishing(out, "aggregates.csv", overwrite=overwrite) as folder:
            for name in TABLE_FILES:
                write_csv(folder / name, _whole_steps(getattr(self, name.removesuffix(".csv"))))


TABLE_FILES = [f"{field.name}.csv" for field in fields(ScoreSummary) if field.type is pd.DataFrame]


def summarize(
    scores: ScoreSource,
    at: float | None = None,
    *,
    common_tasks: bool = False,
    target: float | None = None,
    floor: float | None = None,
    pool: bool = False,
    interval: IntervalName = "student",
    resamples: int = 50_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> ScoreSummary:
    """All statistics at step `at`, with the arguments of `aggregate`.

    `common_tasks` keeps only the tasks on which every agent ran.

    It takes up to 100 agents, 500 tasks and 100,000 runs. With more than six agents, each is
    compared only with the best. A band on a curve holds at each step alone.

    A run is short if it ends before `at`, or without `at` before another on its task. It is missing
    if it has no score, though a sweep planned it or other agents or tasks have its seed.
    """
    scores = _on_common_tasks(as_scores(scores), at) if common_tasks else as_scores(scores)
    _check_size(scores)
    exact = intervals_named(interval, resamples, confidence, seed)
    quick = intervals_named(interval, min(resamples, _RESAMPLES_FOR_CURVES), confidence, seed)
    selection = Selection(scores, at, floor, pool)
    optimum, curves = target_of(selection, target), Curves(selection, quick)
    with progress("Computing intervals", 3) as advance:
        aggregates = aggregates_of(selection, exact, optimum)
        advance(1)
        overall = curves.overall()
        advance(1)
        return ScoreSummary(
            aggregates=aggregates,
            improvement=improvement_of(selection, quick, _pairs(selection.finals, aggregates)),
            profiles=profiles_of(selection, quick),
            sample_efficiency=overall,
            learning_curves=curves.by_task(),
            final_scores=selection.finals[FINAL],
            incomplete=selection.incomplete,
            resets=scores.resets if at is None else scores.resets[scores.resets["env_step"] <= at],
            success=success_of(selection, exact),
            notices=(*scores.notices, *_notices(selection, interval)),
            provenance=scores.provenance,
            measure=scores.measure,
            at=at,
            target=optimum,
            interval=interval,
            resamples=resamples,
            confidence=confidence,
            seed=seed,
        )


def _whole_steps(table: pd.DataFrame) -> pd.DataFrame:
    steps = [name for name in table if name.endswith("_step")]
    return table.assign(**{name: table[name].convert_dtypes() for name in steps})


def _check_size(scores: Scores) -> None:
    if len(scores.runs) > MAX_RUNS:
        raise InputError(
            f"A report holds up to {MAX_RUNS:,} runs, and there are {len(scores.runs):,}. If rows "
            "are evaluations, name their columns with --column seed=NAME --column env_step=NAME."
        )
    for role, most in (("agent", MAX_AGENTS), ("task", MAX_TASKS)):
        if (count := scores.runs[role].nunique()) > most:
            raise InputError(
                f"A report holds up to {most} {role}s, and there are {count:,}. Choose some with "
                f"--{role}s, or name the right column with --column {role}=NAME."
            )


def _on_common_tasks(scores: Scores, at: float | None) -> Scores:
    finals = final_scores(scores, at)
    shared = finals.groupby("task")["agent"].nunique() == finals["agent"].nunique()
    if not shared.any():
        raise InputError("No task has scores from every agent. Choose fewer with --agents.")
    dropped = listed(shared.index[~shared])
    note = (f"Left out, since not every agent ran them: {dropped}.",) if dropped else ()
    return replace(scores.select(tasks=list(shared.index[shared])), notices=scores.notices + note)


def _pairs(finals: pd.DataFrame, aggregates: pd.DataFrame) -> list[tuple[str, str]]:
    """The better agent comes first: by its IQM, or without one pool, by its ranks within tasks."""
    merit = aggregates[aggregates["metric"] == "iqm"].set_index("agent")["estimate"]
    if aggregates["group"].nunique() > 1:
        by_task = finals.groupby("task")["return"]
        ranks = (by_task.rank() - 0.5) / by_task.transform("size")
        merit = ranks.groupby(finals["agent"]).mean()
    ranked = merit.sort_values(ascending=False, kind="stable").index.tolist()
    pairs = list(combinations(ranked, 2))
    return pairs if len(ranked) <= _AGENTS_IN_ALL_PAIRS else pairs[: len(ranked) - 1]


def _notices(selection: Selection, interval: IntervalName) -> Iterator[str]:
    finals = selection.finals
    yield from _on_gaps(finals, selection.incomplete, selection.at)
    yield from selection.pools.notices
    counts = finals.groupby(["agent", "task"]).size().groupby("agent").agg(["size", "min", "max"])
    pooled = any(len(tasks) > 1 for tasks in selection.pools.groups.values())
    warnings = {
        "ran only some of the tasks, so the pooled aggregates are not comparable": (
            selection.pool & (counts["size"] < finals["task"].nunique())
        ),
        "ran some tasks more often than others. The IQM, gap and profile weigh each run "
        "equally; the mean and median, each task": (counts["min"] < counts["max"]) & pooled,
        "ran some task fewer than 10 times, so percentile intervals are too narrow": (
            (interval == "percentile") & (counts["min"] < 10)
        ),
    }
    for warning, applies in warnings.items():
        if applies.any():
            yield f"{listed(counts.index[applies])} {warning}."
    yield from _on_spelling(selection.scores.runs)


def _on_gaps(finals: pd.DataFrame, incomplete: pd.DataFrame, at: float | None) -> Iterator[str]:
    treatments = {
        "short": "Each counts with its last score",
        "missing": "They are left out, which flatters an agent whose bad runs crash",
    }
    for reason, runs in incomplete.groupby("reason"):
        each = (f"{r.agent} on {r.task} seed {r.seed}" for r in runs.itertuples())
        names = listed(each, most=4)
        yield f"{len(runs)} {reason} run(s): {names}. {treatments[str(reason)]}."
    if at is not None:
        between = (finals["env_step"] < at).sum() - (incomplete["reason"] == "short").sum()
        if between:
            yield f"{between} run(s) have no evaluation at step {at:,.0f}; the one before counts."
        if untimed := finals["env_step"].isna().sum():
            yield f"{untimed} score(s) have no step, and count whatever the step."


def _on_spelling(runs: pd.DataFrame) -> Iterator[str]:
    for role in ("agent", "task"):
        names = runs[role].drop_duplicates()
        keys = names.str.normalize("NFKC").str.casefold().str.replace(r"[\s_]|\.$", "", regex=True)
        if len(alike := names[keys.duplicated(keep=False)]):
            yield f"These {role}s are spelt alike, yet count apart: {listed(map(repr, alike))}."
