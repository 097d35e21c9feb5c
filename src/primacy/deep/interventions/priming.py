"""Heavy priming (Nikishin et al. 2022, section 3.1): overtraining on the first transitions."""

from dataclasses import dataclass

from primacy.deep.interventions.intervention import Clock, Moment
from primacy.deep.interventions.teaching import UPDATES_AT_A_TIME
from primacy.deep.learner import Learner, LearnerState
from primacy.progress import log

_UPDATES_BETWEEN_NOTICES = 25_000


@dataclass(frozen=True)
class Priming:
    """Its memory is the number of updates made so far. The warm-up goes on afterwards."""

    updates: int
    transitions: int

    def init(self, learner: Learner, state: LearnerState) -> int:
        return 0

    def due(self, clock: Clock, memory: int) -> bool:
        return clock.decisions == self.transitions and memory < self.updates

    def apply(self, moment: Moment, memory: int) -> tuple[LearnerState, int]:
        if memory % _UPDATES_BETWEEN_NOTICES == 0:
            log.info("Priming: %s of %s updates", f"{memory:,}", f"{self.updates:,}")
        part = min(UPDATES_AT_A_TIME, self.updates - memory)
        state, _ = moment.learner.learn(moment.state, part)
        state.updates.block_until_ready()
        if memory + part == self.updates:
            moment.note("priming", f"{self.updates} updates on {self.transitions} transitions")
        return state, memory + part
