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
    """Columns with the stimulus or pair. Each has values of its own in a block. Also: none. If a
    stimulus moves to a new pair, pass none, and make the stimuli the options with --offered."""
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
    """With two stages, the column with the choice in that state. Choices numbered 1 to 4 are
    numbered again in each state. A trial without one keeps its first choice, and has no reward."""
    reward: str | None = None
    """The column with the reward, or a sum such as gain+loss or win-cost."""
    columns: str | None = None
    """Names for a file or matrix without a header: a,b,c for all, or 1=a,3=c for some."""
    participants: str | None = None
    """A table of groups and covariates, with a row for each participant. It is joined by the
    identifier, where 7 matches 007 if nothing else does. Its columns also serve other flags."""
    where: tuple[str, ...] = ()
    forced: str | None = None
    """Where the choice was imposed: a true-or-false column, or COLUMN=VALUE. Also: none. Such a
    choice teaches, and is not scored. Trials that offer one option need no flag."""
    risky: str | None = None
    """The label of the risky option; by default, each option whose payoff varies."""
    go: str | None = None
    """In a go/no-go task, the label of the go response, if it is not 1, true or go. An empty
    cell is then a no-go, and only the codes given to --missed are misses."""
    missed: tuple[str, ...] = ()
    offered: str | None = None
    """Columns with the options on offer: left,right; if the choice is a key, f=left,j=right."""
    options_by: str | None = None
    """Columns that decide what is on offer: whatever anyone chose where they have that value. If
    the pairs share labels, such as left and right, each is also a context."""
    payoffs: str | None = None
    """Each option's payoff column, in order or as LABEL=COLUMN. Only the chosen one was shown."""
    forgone: str | None = None
    """As --payoffs, but all were shown. A single column holds the payoff not chosen."""
    forgone_where: str | None = None
    """The rows in which the --forgone payoffs were shown, as for --where; by default all."""
    probabilities: str | None = None
    """Each option's column with its chance of the high payoff, in order or as LABEL=COLUMN, as
    fractions or percentages. With two stages they go state by state, or as in A_1=p1."""
    better: str | None = None
    """The column that names the better option; in go/no-go, empty for no-go. Also: none."""
    reward_codes: str | None = None
    """The values of rewards that are written as words or codes: win=1,lose=0,-999=missing."""
    multiply_rewards: tuple[str, ...] = ()
    missing_reward: Literal["refuse", "unseen", "missed", "zero"] = "refuse"
    """What to do with a choice that has no reward. If unseen, it is scored and teaches nothing."""
    keep_practice: bool = False
    """Keep the rows that a practice column, or the name of their loop, block or tag, marks so."""
    keep_case: bool = False
    """Count choices, contexts, conditions and groups such as F and f as different."""
    encoding: str | None = None
    """The encoding of text that is not Unicode, such as cp932; by default it is inferred."""
    mask_zero_filled: bool = False
    """Treat the tournament's 635 zero-filled rows as missed trials, and not as safe choices."""

    @property
    def two_stages(self) -> bool:
        return self.task == TWO_STEP or self.second_choice is not None
