"""The flags that say how to read trial data, shared by every command that takes DATA."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import tyro

from primacy.choice.reading.settings import Settings
from primacy.errors import InputError

if TYPE_CHECKING:
    from primacy.choice.trials import Trials


@dataclass(frozen=True)
class ReadingFlags(Settings):
    """How to read DATA. Columns with usual names need no flag."""

    where: tyro.conf.UseAppendAction[tuple[str, ...]] = ()
    """Keep the rows with COLUMN=VALUE, COLUMN!=A,B or such as COLUMN>9. All must hold."""
    missed: tyro.conf.UseAppendAction[tuple[str, ...]] = ()
    """A choice code that marks a missed trial, such as -1. Also: none."""
    multiply_rewards: tyro.conf.UseAppendAction[tuple[str, ...]] = ()
    """A factor for the rewards and payoffs of some rows, as in context=1,2:10, or of all."""

    def read(self, data: Sequence[str]) -> "Trials":
        from primacy.choice.reading.reader import read_trials

        return read_trials(data, **asdict(self))

    def read_if_given(self, data: Sequence[str]) -> "Trials | None":
        if data:
            return self.read(data)
        for name, value in asdict(self).items():
            if name != "task" and value != getattr(USUAL_COLUMNS, name):
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} says how to read DATA. Give DATA, or leave out {flag}.")
        return None


DataOptions = Annotated[ReadingFlags, tyro.conf.OmitArgPrefixes]
USUAL_COLUMNS = ReadingFlags()
