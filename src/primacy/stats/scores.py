"""Evaluations of agents on tasks, from whatever source."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from primacy.errors import InputError, unknown_name

RUN = ["agent", "task", "seed"]
RETURN, NORMALIZED, MIXED = "return", "normalised score", "score"

CONTROL_TASK = re.compile(
    r"dmc:.*|(acrobot|ball_in_cup|cartpole|cheetah|dog|finger|fish|hopper|humanoid|manipulator"
    r"|pendulum|point_mass|quadruped|reacher|stacker|swimmer|walker)[-_][a-z]{3}.*"
)


@dataclass(frozen=True, kw_only=True)
class Scores:
    """Checked evaluations. Agents, tasks and seeds are text.

    Attributes:
        evaluations: `agent`, `task`, `seed`, `env_step` (NaN for a final score with no step)
            and `return`, which holds the score whether it is raw or normalised. Run folders may
            add `success_rate`.
        runs: `agent`, `task` and `seed` of every known run, evaluated or not.
        resets: `agent`, `task`, `seed` and `env_step` of each known reset.
        planned: The agents of which `runs` lists every run that was meant, as a sweep does.
        measure: What the scores are, for labelling axes.
        notices: What was skipped or assumed in reading.
        provenance: Which scores were taken from logs, under what names, and any transformation.
    """

    evaluations: pd.DataFrame
    runs: pd.DataFrame
    resets: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=[*RUN, "env_step"]))
    planned: frozenset[str] = frozenset()
    measure: str = RETURN
    notices: tuple[str, ...] = ()
    provenance: tuple[str, ...] = ()

    @property
    def target(self) -> float:
        """The best score: 1,000 for control-suite returns, 1 for scores of that size, or NaN."""
        if self._in_control_suite():
            return 1000.0
        small = self.measure == NORMALIZED or self.evaluations["return"].abs().median() <= 10
        return 1.0 if small else math.nan

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and the highest score that there can be."""
        bounded = self._in_control_suite() and self.evaluations["return"].between(0, 1000).all()
        return (0.0, 1000.0) if bounded else (-math.inf, math.inf)

    def _in_control_suite(self) -> bool:
        control = all(CONTROL_TASK.fullmatch(task) for task in self.runs["task"].unique())
        return control and self.measure == RETURN and self.evaluations["return"].max() > 1

    def select(
        self, *, agents: str | Sequence[str] = (), tasks: str | Sequence[str] = ()
    ) -> Scores:
        """Only these agents and tasks. Naming none keeps all."""
        selected = self
        for column, given in (("agent", agents), ("task", tasks)):
            names = [given] if isinstance(given, str) else given
            if unknown := set(names) - set(self.runs[column]):
                raise unknown_name(column, min(unknown), self.runs[column].unique())
            if names:
                kept = {n: frame[frame[column].isin(names)] for n, frame in selected._frames()}
                selected = replace(selected, **kept)  # type: ignore[arg-type]
        return selected

    def _frames(self) -> list[tuple[str, pd.DataFrame]]:
        return [(name, getattr(self, name)) for name in ("evaluations", "runs", "resets")]


def join_scores(parts: Sequence[Scores]) -> Scores:
    """Scores from several sources, in which `pong` is the same task as `atari:Pong`."""
    if len(parts) == 1:
        return parts[0]
    same = _same_tasks(task for part in parts for task in part.runs["task"].unique())
    renamed = [{n: f.replace({"task": same}) for n, f in part._frames()} for part in parts]
    evaluations, runs, resets = (
        pd.concat([frames[name] for frames in renamed], ignore_index=True) for name in renamed[0]
    )
    notes = [note for part in parts for note in part.notices]
    if same:
        notes.append(
            f"Tasks taken to be the same: {listed(f'{a} = {b}' for a, b in same.items())}."
        )
    _refuse_repeats(evaluations)
    measure = _joint_measure(parts, [frames["runs"] for frames in renamed], notes)
    return Scores(
        evaluations=evaluations,
        runs=runs.drop_duplicates(),
        resets=resets,
        planned=frozenset().union(*(part.planned for part in parts)),
        measure=measure,
        notices=tuple(notes),
        provenance=tuple(line for part in parts for line in part.provenance),
    )


def listed(names: Iterable[object], most: int = 8) -> str:
    """The first few names, for a message.

    >>> listed(range(5), most=2)
    '0, 1 and 3 more'
    """
    every = [str(name) for name in names]
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if len(every) > most else "")


def _same_tasks(tasks: Iterable[str]) -> dict[str, str]:
    """For a name without a suite, the one name with a suite that is spelt alike."""
    alike: dict[str, list[str]] = {}
    for task in dict.fromkeys(tasks):
        alike.setdefault(re.sub(r"^\w+:|[\W_]", "", task).casefold(), []).append(task)
    same: dict[str, str] = {}
    for names in alike.values():
        full = [name for name in names if ":" in name]
        same |= {name: full[0] for name in names if len(full) == 1 and name != full[0]}
    return same


def _refuse_repeats(evaluations: pd.DataFrame) -> None:
    """A run may go on in a second source, but a score without a step must be its only one."""
    untimed = evaluations["env_step"].isna() & evaluations.duplicated(RUN, keep=False)
    repeated = evaluations.duplicated([*RUN, "env_step"]) | untimed
    if repeated.any():
        row = evaluations[repeated].iloc[0]
        raise InputError(
            f"Two sources both hold agent {row.agent!r} on task {row.task!r} with seed {row.seed}. "
            "Give each source once, and give different agents different names."
        )


def _joint_measure(parts: Sequence[Scores], runs: list[pd.DataFrame], notes: list[str]) -> str:
    measures: dict[str, str] = {}
    for part, frame in zip(parts, runs, strict=True):
        for task in frame["task"].unique():
            if measures.setdefault(task, part.measure) != part.measure:
                raise InputError(
                    f"Task {task!r} has raw returns in one source and normalised scores in "
                    "another. Choose one kind with --column return=NAME, or report them apart."
                )
    if len(set(measures.values())) == 1:
        return parts[0].measure
    notes.append("Some tasks have raw returns and others normalised scores.")
    return MIXED
