"""What a user can say about their files. Each field is a keyword of `read_trials` and a flag."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Settings:
    """How to read DATA. Columns with usual names need no flag."""

    participant: str | None = None
    """Columns that identify a person, comma-separated. Also: file, folder."""
    block: str | None = None
    """Columns that identify a block, where learning starts afresh. Also: none, file, restart."""
    problem: str | None = None
    """Columns that identify a problem: blocks with the same payoffs and chances."""
    condition: str | None = None
    """Columns whose levels are also analysed one by one."""
    trial: str | None = None
    """Columns that order the trials of a block. Also: none, for the order of the rows."""
    choice: str | None = None
    """The column with the chosen option."""
    reward: str | None = None
    """The column with the reward, or a sum such as gain+loss or win-cost."""
    where: tuple[str, ...] = ()
    risky: str | None = None
    """The label of the risky option; by default, each option whose payoff varies."""
    missed: tuple[str, ...] = ()
    offered: str | None = None
    """Columns with the options on offer: left,right; if the choice is a key, f=left,j=right."""
    options_by: str | None = None
    """Columns that decide what is on offer: whatever anyone chose where they have that value."""
    payoffs: str | None = None
    """Each option's payoff column, in order or as LABEL=COLUMN. Only the chosen one was shown."""
    forgone: str | None = None
    """As --payoffs, but all were shown. A single column holds the payoff not chosen."""
    reward_codes: str | None = None
    """The values of rewards that are written as words or codes: win=1,lose=0."""
    missing_reward: Literal["refuse", "missed", "zero"] = "refuse"
    """What to do with a choice that has no reward."""
    keep_practice: bool = False
    """Keep the rows that are marked as practice."""
    keep_case: bool = False
    """Count choices such as F and f as different options."""
    mask_zero_filled: bool = False
    """Treat the tournament's 635 zero-filled rows as missed trials."""
