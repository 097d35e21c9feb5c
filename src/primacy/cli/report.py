"""`primacy report`."""

from pathlib import Path
from typing import Annotated

import tyro

from primacy import reports, stats, studies
from primacy.errors import InputError
from primacy.outputs import publishing
from primacy.progress import log


def main(
    runs_or_scores: list[Path],
    /,
    out: Path = Path("out/report"),
    at: float | None = None,
    agents: tuple[str, ...] = (),
    tasks: tuple[str, ...] = (),
    common_tasks: bool = False,
    column: Annotated[list[str], tyro.conf.UseAppendAction] = [],  # noqa: B006
    target: float | None = None,
    resamples: int = 50_000,
    confidence: float = 0.95,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Aggregate runs or score tables, and write aggregates.csv, figures and report.html.

    Example: primacy report out/sweep --at 100000 --out out/report

    Args:
        runs_or_scores: Folders, which are searched for runs, or long tables with the columns
            agent, task, seed, env_step and return.
        out: Folder for the results.
        at: Score each run at this step; by default, at its last evaluation.
        agents: Keep only these agents.
        tasks: Keep only these tasks.
        common_tasks: Keep only the tasks on which every agent ran.
        column: ROLE=NAME names a table's column for agent, task, seed, env_step or return.
            Repeat the flag for several.
        target: The best score, for the optimality gap; by default 1,000 for control-suite
            returns and otherwise 1.
        resamples: Bootstrap resamples.
        confidence: Level of the intervals.
        seed: Seed of the resampling.
        overwrite: Replace a finished report.
    """
    inputs = [file for source in runs_or_scores for file in _tables_in(source)]
    with publishing(out, "report.html", overwrite=overwrite, inputs=inputs) as folder:
        scores = studies.read_scores(*runs_or_scores, columns=dict(map(_role_and_name, column)))
        summary = stats.summarize(
            scores.select(agents=agents, tasks=tasks),
            at,
            common_tasks=common_tasks,
            target=target,
            resamples=resamples,
            confidence=confidence,
            seed=seed,
        )
        for notice in summary.notices:
            log.warning("%s", notice)
        summary.save(folder)
        reports.report(summary, folder)
    print(summary.aggregates.to_string(index=False, float_format="{:.5g}".format))
    print(out / "report.html")


def _tables_in(source: Path) -> list[Path]:
    from primacy.tables.reading import table_files

    if not source.is_dir():
        return [source]
    return [] if any(source.rglob("run.json")) else table_files(source)


def _role_and_name(flag: str) -> tuple[str, str]:
    role, _, name = flag.partition("=")
    if not name:
        raise InputError(f"--column takes ROLE=NAME, as in return=eval_reward, not {flag!r}.")
    return role, name
