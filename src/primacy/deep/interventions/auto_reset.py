"""Automatic resets: a redrawn challenger takes over only once it has played better.

The incumbent plays `wait` episodes, and the last few set the bar. If the budget allows, a
challenger is then drawn and trained on the buffer. It plays one episode for practice, and goes on
while its mean return is above the bar. If it lasts as many episodes as set the bar, the incumbent,
which has been learning meanwhile, replies. The challenger takes over if it beats the reply too.

The wait starts at 4 episodes, and grows by half after each dismissal. A quarter of it sets the bar,
from 2 to 10 episodes. Without the reply, challengers would beat a bar that the incumbent has
outgrown. The incumbent is always the agent that is evaluated and saved as the policy. A
challenger's episodes count as steps, and go into the buffer. Episodes must end.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import AgentState
from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.interventions.redrawing import (
    UPDATES_AT_A_TIME,
    hand_over,
    redrawn,
    selection,
    train_other,
)
from primacy.deep.learner import Learner, LearnerState
from primacy.resets.reset import Reset

FIRST_WAIT = 4
WAIT_AFTER_A_LOSS = 1.5  # Times the wait before it.
UPDATES_PER_TRANSITION = 2  # More, without playing, makes a challenger worse.
# A challenger wastes its episodes unless it gets this many updates, or one for each transition.
ENOUGH_UPDATES = 10_000


class Contest(NamedTuple):
    """One round, from a verdict to the next.

    Attributes:
        played: This round's episodes: the incumbent's `wait`, the challenger's, and the reply.
        bar: The incumbent's mean, first of the episodes before the challenge and then of its reply.
        total: The sum of the challenger's returns, without its practice.
        owed, spent: Updates that the challenger is about to get, and that all challengers have had.
        episodes, updates: The run's clock at the end of the last episode.
    """

    challenger: AgentState
    wait: int = FIRST_WAIT
    played: int = 0
    bar: float = 0.0
    total: float = 0.0
    owed: int = 0
    spent: int = 0
    episodes: int = 0
    updates: int = 0

    @property
    def length(self) -> int:
        """The episodes by which each side is judged. The reply has half as many."""
        return min(max(2, self.wait // 4), 10)

    @property
    def scored(self) -> int:
        """The episodes since the challenger's practice."""
        return self.played - self.wait - 1


@dataclass(frozen=True)
class AutoReset(Intervention):
    """`budget` is the most updates that challengers get, as a share of the incumbents'."""

    reset: Reset
    warmup_steps: int
    budget: float
    eval_episodes: int = 0

    def init(self, learner: Learner, state: LearnerState) -> Contest:
        selection(self.reset, learner, state.agent)
        return Contest(jax.tree.map(jnp.copy, state.agent))

    def due(self, clock: Clock, memory: Contest) -> bool:
        ended = clock.episodes > memory.episodes and clock.last_end > self.warmup_steps
        return (ended or memory.owed > 0) and not clock.finished

    def behaviour_agent(self, memory: Contest) -> AgentState | None:
        return memory.challenger if -1 <= memory.scored < memory.length else None

    def apply(self, moment: Moment, memory: Contest) -> tuple[LearnerState, Contest]:
        if memory.owed:
            return _train_challenger(moment, memory)
        clock = moment.clock
        lately = clock.updates - memory.updates
        contest = memory._replace(
            played=memory.played + 1, episodes=clock.episodes, updates=clock.updates
        )
        if contest.wait - contest.length < contest.played <= contest.wait:
            contest = contest._replace(bar=contest.bar + clock.last_return / contest.length)
        if contest.played < contest.wait:
            return moment.state, contest
        if contest.scored > contest.length:
            return _score_reply(moment, contest, self.eval_episodes)
        credit = int(self.budget * (int(moment.state.updates) - contest.spent)) - contest.spent
        if contest.played == contest.wait:  # Enough is held back to learn from the practice.
            return moment.state, self._challenge(moment, contest, max(0, credit - lately))
        return moment.state, _score_challenger(moment, contest, min(credit, lately))

    def _challenge(self, moment: Moment, contest: Contest, credit: int) -> Contest:
        learner, state = moment.learner, moment.state
        stored = int(learner.replay.rows(state.replay))
        if credit < (least := min(stored, ENOUGH_UPDATES)):
            moment.note(
                "delay", f"A challenger needs {least} updates, and the budget has {credit}."
            )
            return contest._replace(played=contest.wait - contest.length, bar=0.0)
        owed = min(credit, UPDATES_PER_TRANSITION * stored)
        moment.note(
            "challenge",
            f"A challenger gets {owed} updates, and must beat {contest.bar:.5g}, "
            f"the mean of the last {contest.length} episodes.",
        )
        return contest._replace(challenger=redrawn(self.reset, moment), owed=owed)


def _train_challenger(moment: Moment, contest: Contest) -> tuple[LearnerState, Contest]:
    part = min(UPDATES_AT_A_TIME, contest.owed)
    state, challenger = train_other(moment.learner, moment.state, contest.challenger, part)
    owed, spent = contest.owed - part, contest.spent + part
    return state, contest._replace(challenger=challenger, owed=owed, spent=spent)


def _score_challenger(moment: Moment, contest: Contest, updates: int) -> Contest:
    """After an episode of the challenger's. If it is to play another, it gets `updates` updates."""
    if not contest.scored:
        return contest._replace(owed=updates)
    total = contest.total + moment.clock.last_return
    if (mean := total / contest.scored) <= contest.bar:
        result = f"The challenger averaged {mean:.5g} in {contest.scored} episode(s)"
        return _dismiss(moment, contest, f"{result}, against {contest.bar:.5g}.")
    if contest.scored < contest.length:
        return contest._replace(total=total, owed=updates)
    return contest._replace(total=total, bar=0.0)


def _score_reply(moment: Moment, contest: Contest, episodes: int) -> tuple[LearnerState, Contest]:
    state, replies = moment.state, contest.length // 2
    bar = contest.bar + moment.clock.last_return / replies
    if contest.scored < contest.length + replies:
        return state, contest._replace(bar=bar)
    mean = contest.total / contest.length
    result = f"The challenger passed the bar with {mean:.5g}, and the reply was {bar:.5g}."
    if mean <= bar:
        return state, _dismiss(moment, contest, result)
    moment.note("handover", result)
    return hand_over(moment, contest.challenger, episodes), _next_round(
        contest, challenger=state.agent
    )


def _dismiss(moment: Moment, contest: Contest, reason: str) -> Contest:
    wait = int(contest.wait * WAIT_AFTER_A_LOSS)
    moment.note("dismissal", f"{reason} The next waits {wait} episodes.")
    return _next_round(contest, wait=wait)


def _next_round(contest: Contest, **changes: Any) -> Contest:
    return contest._replace(played=0, bar=0.0, total=0.0, **changes)
