"""`primacy report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from primacy import reports, stats, studies
from primacy.errors import InputError
from primacy.outputs import publishing
from primacy.progress import log

if TYPE_CHECKING:
    import pandas as pd


def main(
    runs_or_scores: list[Path],
    /,
    out: Path = Path("out/report"),
    at: float | None = None,
    agents: tuple[str, ...] = (),
    tasks: tuple[str, ...] = (),
    common_tasks: bool = False,
    column: Annotated[list[str], tyro.conf.UseAppendAction] = [],  # noqa: B006
    pattern: str | None = None,
    last: int = 1,
    normalize: str | None = None,
    target: float | None = None,
    floor: float | None = None,
    pool: bool = False,
    interval: Literal["student", "percentile"] = "student",
    resamples: int = 50_000,
    confidence: float = 0.95,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Aggregate runs, logs or score tables, and write aggregates.csv, figures and report.html.

    Example: primacy report out/sweep --at 100000 --out out/report

    Args:
        runs_or_scores: Folders, which are searched for runs and for logs of Stable-Baselines3 and
            TensorBoard; W&B exports; or long tables with agent, task, seed, env_step and return.
        out: Folder for the results.
        at: Score each run at this step; by default, at its last evaluation.
        agents: Keep only these agents.
        tasks: Keep only these tasks.
        common_tasks: Keep only the tasks on which every agent ran.
        column: ROLE=NAME names a table's column for agent, task, seed, env_step or return.
            Repeat the flag for several. return=NAME also chooses the score in a log.
        pattern: Where the paths of logs hold their names, as in '{agent}/{task}/seed{seed}'. The
            folders of the RL Zoo and CleanRL need none.
        last: Score each run by the mean of its last N evaluations.
        normalize: Put the tasks on one scale: `range`, or a table with the columns task, low
            and high.
        target: The best score, for the optimality gap; by default 1,000 for control-suite
            returns, and 1 for scores of that size.
        floor: What a failed run scores, after any --normalize; by default 0. A lower evaluation
            takes its place.
        pool: Aggregate all tasks together, even where their scales differ tenfold or different
            agents ran them.
        interval: student holds its level with few seeds. percentile is rliable's bootstrap, which
            published numbers use.
        resamples: Resamples of the percentile bootstrap.
        confidence: Level of the intervals.
        seed: Seed of the resampling.
        overwrite: Replace a finished report.
    """
    from primacy.stats.sources import files_in

    inputs = [file for source in runs_or_scores for files in files_in(source) for file in files]
    inputs += [Path(normalize)] if normalize and normalize != "range" else []
    with publishing(out, "report.html", overwrite=overwrite, inputs=inputs) as folder:
        scores = studies.read_scores(
            *runs_or_scores, columns=dict(map(_role_and_name, column)), pattern=pattern
        )
        scores = stats.average_last(scores.select(agents=agents, tasks=tasks), last)
        summary = stats.summarize(
            stats.normalize(scores, normalize) if normalize else scores,
            at,
            common_tasks=common_tasks,
            target=target,
            floor=floor,
            pool=pool,
            interval=interval,
            resamples=resamples,
            confidence=confidence,
            seed=seed,
        )
        for line in summary.provenance:
            log.info("%s", line)
        for notice in summary.notices:
            log.warning("%s", notice)
        summary.save(folder)
        reports.report(summary, folder)
    print(_as_text(summary.aggregates))
    print(out / "report.html")


def _as_text(aggregates: "pd.DataFrame") -> str:
    aggregates = aggregates[aggregates["estimate"].notna()]
    grouped, noted = aggregates["group"].nunique() > 1, any(aggregates["note"])
    columns = [*["group"] * grouped, "agent", "metric", "estimate", "low", "high"]
    lines = aggregates[columns].to_string(index=False, float_format="{:.5g}".format, na_rep="-")
    notes = ["note" * noted, *aggregates["note"]]
    return "\n".join(f"{a}  {b}".rstrip() for a, b in zip(lines.split("\n"), notes, strict=True))


def _role_and_name(flag: str) -> tuple[str, str]:
    role, _, name = flag.partition("=")
    if not name:
        raise InputError(f"--column takes ROLE=NAME, as in return=eval_reward, not {flag!r}.")
    return role, name
