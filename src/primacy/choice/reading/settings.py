"""What a user can say about their files. Each field is a keyword of `read_trials` and a flag."""

from dataclasses import dataclass
from typing import Literal

# The tasks whose files need more than one choice and one reward from each row.
GO_NO_GO, TWO_STEP = "go-no-go", "two-step"
TASKS = ("bandit", "reversal", "pairs", GO_NO_GO, TWO_STEP, "iowa", "drifting")


@dataclass(frozen=True)
class Settings:
    """How to read DATA. Columns with usual names need no flag."""

    task: str | None = None
    """The kind of task: bandit, reversal, pairs, go-no-go, two-step, iowa or drifting."""
    participant: str | None = None
    """Columns that identify a person, comma-separated. Also: file, folder."""
    block: str | None = None
    """Columns that identify a block, where learning starts afresh. Also: none, file, restart."""
    context: str | None = None
    """Columns with the stimulus or pair. Each has values of its own in a block. Also: none."""
    problem: str | None = None
    """Columns that identify a problem: blocks with the same payoffs and chances."""
    condition: str | None = None
    """Columns whose levels are also analysed one by one. Also: file, folder."""
    trial: str | None = None
    """Columns that order the trials of a block. Also: none, for the order of the rows."""
    choice: str | None = None
    """The column with the chosen option."""
    state: str | None = None
    """With two stages, the column with the state that the first choice led to."""
    second_choice: str | None = None
    """With two stages, the column with the choice in that state."""
    reward: str | None = None
    """The column with the reward, or a sum such as gain+loss or win-cost."""
    columns: str | None = None
    """Names for a file or matrix without a header: a,b,c for all, or 1=a,3=c for some."""
    participants: str | None = None
    """A table of groups and covariates, with a row for each participant."""
    where: tuple[str, ...] = ()
    forced: str | None = None
    """Where the choice was imposed: a true-or-false column, or COLUMN=VALUE. Also: none."""
    risky: str | None = None
    """The label of the risky option; by default, each option whose payoff varies."""
    go: str | None = None
    """In a go/no-go task, the label of the go response, if it is not 1, true or go."""
    missed: tuple[str, ...] = ()
    offered: str | None = None
    """Columns with the options on offer: left,right; if the choice is a key, f=left,j=right."""
    options_by: str | None = None
    """Columns that decide what is on offer: whatever anyone chose where they have that value."""
    payoffs: str | None = None
    """Each option's payoff column, in order or as LABEL=COLUMN. Only the chosen one was shown."""
    forgone: str | None = None
    """As --payoffs, but all were shown. A single column holds the payoff not chosen."""
    forgone_where: str | None = None
    """The rows in which the --forgone payoffs were shown, as for --where; by default all."""
    probabilities: str | None = None
    """Each option's column with its chance of the high payoff, in order or as LABEL=COLUMN."""
    better: str | None = None
    """The column that names the better option. Also: none."""
    reward_codes: str | None = None
    """The values of rewards that are written as words or codes: win=1,lose=0,-999=missing."""
    multiply_rewards: tuple[str, ...] = ()
    missing_reward: Literal["refuse", "unseen", "missed", "zero"] = "refuse"
    """What to do with a choice that has no reward. If unseen, it is scored and teaches nothing."""
    keep_practice: bool = False
    """Keep the rows that are marked as practice."""
    keep_case: bool = False
    """Count choices, contexts, conditions and groups such as F and f as different."""
    encoding: str | None = None
    """The encoding of text that is not Unicode, such as cp932; by default it is inferred."""
    mask_zero_filled: bool = False
    """Treat the tournament's 635 zero-filled rows as missed trials."""

    @property
    def two_stages(self) -> bool:
        return self.task == TWO_STEP or self.second_choice is not None
