"""The flags that describe an experiment to simulate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from primacy import choice
from primacy.cli.data_options import ReadingFlags
from primacy.cli.model_options import Names, flat
from primacy.errors import InputError

if TYPE_CHECKING:
    from primacy.choice import Task, Trials


@dataclass(frozen=True)
class DesignFlags:
    """The experiment: that of DATA, a new one of the kind that --task names, or a bandit."""

    problems: str | None = None
    """A table of problems, or the name tournament. With DATA it gives the true payoffs."""
    draw: int | None = None
    """Draw this many new problems as the tournament did; 12 if there are no others."""
    participants: tyro.conf.Suppress[int | None] = None
    """How many play. The flag is that of `ReplayFlags`, since with DATA it names a table."""
    trials: int | None = None
    """Trials in a block; by default 100, or the task's own number."""
    blocks: int | None = None
    """How many blocks each participant plays; by default one on each problem."""
    set: Annotated[Names, tyro.conf.arg(metavar="NAME=VALUE")] = ()
    """A setting of the --task, such as criterion=8 for reversal. An unknown name lists them."""
    show_forgone: bool = False
    """Show the payoffs of the options that were not chosen."""

    def task(
        self, trials: "Trials | None", kind: str | None, seed: int, names: Sequence[str] = ()
    ) -> "Task":
        """The experiment. If some participants have parameters, under `names`, only they play."""
        if trials is not None:
            task = self._replay(trials, names)
        elif names and self.participants is not None:
            raise InputError("--fits already names the participants. Leave out --participants.")
        elif kind in (None, choice.Bandit.name):
            task = self._bandit(names or _or(self.participants, 20), seed)
        else:
            task = self._named(str(kind), names or _or(self.participants, 20), seed)
        return task.with_forgone_payoffs() if self.show_forgone else task

    def _replay(self, trials: "Trials", names: Sequence[str]) -> "Task":
        if given := self._given("draw", "participants", "trials", "blocks", "set"):
            raise InputError(f"DATA already sets the design. Leave out DATA or --{given[0]}.")
        problems = choice.read_problems(self.problems) if self.problems else None
        task, known = choice.task_of(trials, problems=problems), frozenset(names)
        fitted = [name for name in task.participants if name in known]
        return task.recast(fitted) if fitted else task

    def _bandit(self, people: int | Sequence[str], seed: int) -> "Task":
        if self.set:
            raise InputError("--set gives the settings of a task. Name one with --task.")
        if self.problems and self.draw is not None:
            raise InputError("Give --problems or --draw, not both.")
        if self.problems:
            problems = choice.read_problems(self.problems)
        else:
            problems = choice.draw_problems(_or(self.draw, 12), seed=seed)
        return choice.Bandit.from_problems(
            problems, participants=people, trials=_or(self.trials, 100), blocks=self.blocks
        )

    def _named(self, kind: str, people: int | Sequence[str], seed: int) -> "Task":
        from primacy.choice.tasks.catalogue import plan_task

        if given := self._given("problems", "draw"):
            raise InputError(f"--{given[0]} describes a bandit. Leave out --task or --{given[0]}.")
        settings: dict[str, Any] = {k: getattr(self, k) for k in self._given("trials", "blocks")}
        for setting in flat(self.set):
            name, _, value = setting.partition("=")
            if not value:
                raise InputError(f"Cannot read --set {setting}. Write NAME=VALUE.")
            settings[name.strip().replace("-", "_")] = value.strip()
        return plan_task(kind, people, seed, settings)

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, name) not in (None, ())]


def _or(value: int | None, default: int) -> int:
    return default if value is None else value


@dataclass(frozen=True)
class ReplayFlags(ReadingFlags):
    """How to read DATA. Columns with usual names need no flag."""

    participants: str | None = None
    """How many play; by default 20. With DATA, a table of groups and covariates."""


def with_participants(design: DesignFlags, reading: ReplayFlags) -> tuple[DesignFlags, ReplayFlags]:
    """A number in --participants belongs to the design, and a file to the reading."""
    if not (reading.participants or "").removeprefix("-").isdecimal():
        return design, reading
    count = int(str(reading.participants))
    return replace(design, participants=count), replace(reading, participants=None)


ReplayOptions = Annotated[ReplayFlags, tyro.conf.OmitArgPrefixes]
USUAL_REPLAY = ReplayFlags()
DesignOptions = Annotated[DesignFlags, tyro.conf.OmitArgPrefixes]
USUAL_DESIGN = DesignFlags()
