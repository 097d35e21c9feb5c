"""Everything that a report on scores shows, with what its reader should be warned of."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from primacy.errors import InputError
from primacy.files import write_csv
from primacy.outputs import publishing
from primacy.progress import progress
from primacy.stats.aggregates import aggregate, performance_profile, probability_of_improvement
from primacy.stats.curves import learning_curves, sample_efficiency
from primacy.stats.score_tables import ScoreSource, as_scores
from primacy.stats.scores import RETURN, Scores, listed
from primacy.stats.selection import final_scores, incomplete_runs

MAX_AGENTS, MAX_TASKS, MAX_RUNS = 100, 500, 100_000
# With more agents than this, each is compared only with the one that has the best IQM.
_AGENTS_IN_ALL_PAIRS = 6
_RESAMPLES_FOR_CURVES = 2_000


@dataclass(frozen=True, kw_only=True)
class ScoreSummary:
    """The tables of the functions in `primacy.stats`, and how they were made.

    `incomplete` has a row for each short or missing run, and `notices` says what was done
    about them.
    """

    aggregates: pd.DataFrame
    improvement: pd.DataFrame
    profiles: pd.DataFrame
    sample_efficiency: pd.DataFrame
    learning_curves: pd.DataFrame
    final_scores: pd.DataFrame
    incomplete: pd.DataFrame
    resets: pd.DataFrame
    notices: tuple[str, ...]
    measure: str
    at: float | None
    target: float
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
    resamples: int = 50_000,
    confidence: float = 0.95,
    seed: int = 0,
) -> ScoreSummary:
    """All statistics at step `at`. `common_tasks` keeps only tasks on which every agent ran."""
    scores = _on_common_tasks(as_scores(scores), at) if common_tasks else as_scores(scores)
    _check_size(scores)
    finals, incomplete = final_scores(scores, at), incomplete_runs(scores, at)
    optimum = scores.target if target is None else target
    notices = (*scores.notices, *_on_gaps(finals, incomplete, at), *_on_counts(finals))
    notices += tuple(_on_spelling(scores.runs))
    if target is None and optimum == 1 and _is_raw(scores):
        notices += ("The optimality gap takes 1 as the best score. Set another with --target.",)
    so_far = _until(scores, at)
    exact: dict[str, Any] = {"resamples": resamples, "confidence": confidence, "seed": seed}
    quick: dict[str, Any] = exact | {"resamples": min(resamples, _RESAMPLES_FOR_CURVES)}
    with progress("Resampling", 3) as advance:
        aggregates = aggregate(scores, at, target=optimum, **exact)
        advance(1)
        overall = sample_efficiency(so_far, **quick)
        advance(1)
        return ScoreSummary(
            aggregates=aggregates,
            improvement=probability_of_improvement(scores, at, pairs=_pairs(aggregates), **quick),
            profiles=performance_profile(scores, at, **quick),
            sample_efficiency=overall,
            learning_curves=learning_curves(so_far, **quick),
            final_scores=finals,
            incomplete=incomplete,
            resets=so_far.resets,
            notices=notices,
            measure=scores.measure,
            at=at,
            target=optimum,
            **exact,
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


def _until(scores: Scores, at: float | None) -> Scores:
    if at is None:
        return scores
    evaluations, resets = (f[f["env_step"] <= at] for f in (scores.evaluations, scores.resets))
    return replace(scores, evaluations=evaluations, resets=resets)


def _is_raw(scores: Scores) -> bool:
    return scores.measure == RETURN and not scores.evaluations["return"].between(0, 1).all()


def _pairs(aggregates: pd.DataFrame) -> list[tuple[str, str]]:
    iqm = aggregates[aggregates["metric"] == "iqm"]
    ranked = iqm.sort_values("estimate", ascending=False, kind="stable")["agent"].tolist()
    pairs = list(combinations(ranked, 2))
    return pairs if len(ranked) <= _AGENTS_IN_ALL_PAIRS else pairs[: len(ranked) - 1]


def _on_gaps(finals: pd.DataFrame, incomplete: pd.DataFrame, at: float | None) -> Iterator[str]:
    treatments = {
        "short": "Each counts with its last score",
        "missing": "They are left out, which flatters an agent whose bad runs crash",
    }
    for reason, runs in incomplete.groupby("reason"):
        names = listed((f"{r.agent} on {r.task} seed {r.seed}" for r in runs.itertuples()), most=3)
        yield f"{len(runs)} {reason} run(s): {names}. {treatments[str(reason)]}."
    if at is not None:
        between = (finals["env_step"] < at).sum() - (incomplete["reason"] == "short").sum()
        if between:
            yield f"{between} run(s) have no evaluation at step {at:,.0f}; the one before counts."
        if untimed := finals["env_step"].isna().sum():
            yield f"{untimed} score(s) have no step, and count whatever the step."


def _on_counts(finals: pd.DataFrame) -> Iterator[str]:
    counts = finals.groupby(["agent", "task"]).size().groupby("agent").agg(["size", "min", "max"])
    warnings = {
        "ran only some of the tasks, so the aggregates are not comparable. "
        "--common-tasks keeps the tasks that all share": counts["size"] < finals["task"].nunique(),
        "ran some tasks more often than others. The IQM, gap and profile weigh each run "
        "equally; the mean and median, each task": counts["min"] < counts["max"],
        "ran each task once, which gives no interval": counts["max"] == 1,
        "ran some task fewer than 5 times, so the intervals are likely too narrow": (
            (counts["min"] < 5) & (counts["max"] > 1)
        ),
    }
    for warning, applies in warnings.items():
        if applies.any():
            yield f"{listed(counts.index[applies])} {warning}."


def _on_spelling(runs: pd.DataFrame) -> Iterator[str]:
    for role in ("agent", "task"):
        names = runs[role].drop_duplicates()
        keys = names.str.normalize("NFKC").str.casefold().str.replace(r"[\s_]|\.$", "", regex=True)
        if len(alike := names[keys.duplicated(keep=False)]):
            yield f"These {role}s are spelt alike, yet count apart: {listed(map(repr, alike))}."
