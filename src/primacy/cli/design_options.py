"""The flags that describe an experiment to simulate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import tyro

from primacy import choice
from primacy.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from primacy.choice import Bandit, Trials


@dataclass(frozen=True)
class DesignFlags:
    """The experiment. With DATA it is the one that gave those trials."""

    problems: str | None = None
    """A table of problems, or the name tournament. With DATA it gives the true payoffs."""
    draw: int | None = None
    """Draw this many new problems as the tournament did; 12 if there are no others."""
    participants: int | None = None
    """How many play; by default 20."""
    trials: int | None = None
    """Trials in a block; by default 100."""
    blocks: int | None = None
    """How many problems each participant plays; by default all."""
    show_forgone: bool = False
    """Show the payoffs of the options that were not chosen."""

    def _table(self, has_data: bool, seed: int) -> "pd.DataFrame | None":
        """The problems that the flags name, after refusing flags that contradict each other."""
        sizes = "draw", "participants", "trials", "blocks"
        if has_data and (given := [name for name in sizes if getattr(self, name) is not None]):
            raise InputError(f"DATA already sets the design. Leave out DATA or --{given[0]}.")
        if self.problems and self.draw is not None:
            raise InputError("Give --problems or --draw, not both.")
        if self.problems:
            return choice.read_problems(self.problems)
        return None if has_data else choice.draw_problems(_or(self.draw, 12), seed=seed)

    def bandit(self, trials: "Trials | None", seed: int, names: Sequence[str] = ()) -> "Bandit":
        """The experiment. If some participants have parameters, under `names`, only they play."""
        problems = self._table(trials is not None, seed)
        if trials is not None:
            bandit = choice.Bandit.from_trials(trials, problems=problems)
            known = set(names)
            if fitted := [name for name in bandit.participants if name in known]:
                bandit = bandit.recast(fitted)
        else:
            if names and self.participants is not None:
                raise InputError("--fits already names the participants. Leave out --participants.")
            people, length = names or _or(self.participants, 20), _or(self.trials, 100)
            bandit = choice.Bandit.from_problems(
                problems, participants=people, trials=length, blocks=self.blocks
            )
        return bandit.with_forgone_payoffs() if self.show_forgone else bandit


def _or(value: int | None, default: int) -> int:
    return default if value is None else value


DesignOptions = Annotated[DesignFlags, tyro.conf.OmitArgPrefixes]
USUAL_DESIGN = DesignFlags()
