"""The flags that say how to read trial data, shared by every command that takes DATA."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

import tyro

if TYPE_CHECKING:
    from primacy.choice.trials import Trials


@dataclass(frozen=True)
class ReadingFlags:
    """How to read DATA. Columns with usual names need no flag."""

    risky: str | None = None
    """The label of the risky option."""
    mask_zero_filled: bool = False
    """Treat the tournament's 635 zero-filled rows as missed trials."""

    def read(self, data: Sequence[str]) -> "Trials":
        from primacy.choice.reader import read_trials

        return read_trials(data, **asdict(self))


DataOptions = Annotated[ReadingFlags, tyro.conf.OmitArgPrefixes]
USUAL_COLUMNS = ReadingFlags()
