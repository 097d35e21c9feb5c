"""Automatic resets: a redrawn challenger takes over only once it has played better."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp

from primacy.deep.agents.agent import AgentState
from primacy.deep.interventions.intervention import Clock, Moment
from primacy.deep.interventions.resetting import redraw, selection
from primacy.deep.interventions.teaching import UPDATES_AT_A_TIME, teach
from primacy.deep.learner import Learner, LearnerState
from primacy.resets.reset import Reset


class Contest(NamedTuple):
    challenger: AgentState
    wait: int
    seen: int = 0
    played: int = 0
    bar: float = 0.0
    total: float = 0.0
    owed: int = 0
    spent: int = 0
    paid_at: int = 0


@dataclass(frozen=True)
class Challenging:
    reset: Reset
    warmup_steps: int
    budget: float = 0.5
    first_wait: int = 4
    backoff: float = 1.5
    per_transition: float = 2
    practice: int = 0
    online: float = 0
    margin: float = 1.0

    def init(self, learner: Learner, state: LearnerState) -> Contest:
        selection(self.reset, learner, state.agent)
        return Contest(jax.tree.map(jnp.copy, state.agent), self.first_wait)

    def due(self, clock: Clock, memory: Contest) -> bool:
        ended = clock.episodes > memory.seen and clock.last_end > self.warmup_steps
        return (ended or memory.owed > 0) and not clock.finished

    def stand_in(self, memory: Contest) -> AgentState | None:
        return memory.challenger if memory.played >= memory.wait else None

    def apply(self, moment: Moment, m: Contest) -> tuple[LearnerState, Contest]:
        state, clock = moment.state, moment.clock
        if m.owed:
            part = min(UPDATES_AT_A_TIME, m.owed)
            state, challenger = teach(moment.learner, state, m.challenger, part)
            return state, m._replace(
                challenger=challenger, owed=m.owed - part, spent=m.spent + part
            )
        lately = clock.updates - m.paid_at
        m = m._replace(seen=clock.episodes, played=m.played + 1, paid_at=clock.updates)
        n, score = max(2, m.wait // 4), clock.last_return
        credit = max(0, int(self.budget * (int(state.updates) - m.spent)) - m.spent)
        if m.played <= m.wait:
            if m.played > m.wait - n:
                m = m._replace(bar=m.bar + score / n)
            if m.played < m.wait:
                return state, m
            rows = int(moment.learner.replay.rows(state.replay))
            owed = max(
                0,
                min(
                    int(credit - self.online * lately * self.practice),
                    int(self.per_transition * rows),
                ),
            )
            fresh = moment.learner.draw(moment.key)
            challenger = redraw(state.agent, fresh, selection(self.reset, moment.learner, fresh))
            moment.note("challenge", f"{owed} updates, bar {m.bar:.0f}")
            return state, m._replace(challenger=jax.tree.map(jnp.copy, challenger), owed=owed)
        k = m.played - m.wait - self.practice
        more = min(credit, int(self.online * lately))
        if k <= 0:
            moment.note("practice", f"{score:.0f}")
            return state, m._replace(owed=more)
        m = m._replace(total=m.total + score)
        over = m._replace(played=0, bar=0.0, total=0.0)
        if m.total / k <= m.bar * self.margin:
            moment.note("lost", f"{m.total / k:.0f} in {k}")
            return state, over._replace(wait=int(m.wait * self.backoff))
        if k < n:
            return state, m
        moment.note("handover", f"{m.total / k:.0f} in {k}")
        return state._replace(agent=m.challenger), over._replace(challenger=state.agent)
