"""Heavy priming (Nikishin et al. 2022, section 3.1): overtraining on the first transitions."""

from dataclasses import dataclass

from primacy.deep.interventions.intervention import Clock, Intervention, Moment
from primacy.deep.interventions.redrawing import UPDATES_AT_A_TIME
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.settings.fields import setting
from primacy.deep.settings.settings import MOST, Settings
from primacy.errors import InputError
from primacy.progress import log

_UPDATES_BETWEEN_NOTICES = 25_000


@dataclass(frozen=True)
class Priming(Intervention):
    """Its memory is the number of updates made so far. The warm-up goes on afterwards."""

    prime_updates: int = setting(0, "Heavy priming: extra updates on the first transitions.", 0)
    prime_transitions: int = setting(100, "How many transitions heavy priming uses.", 1)

    def check(self, settings: Settings) -> None:
        if settings.updates_by(settings.decisions) + self.prime_updates > MOST:
            raise InputError(f"A run makes at most {MOST:,} updates. Lower prime_updates.")
        if self.prime_updates and self.prime_transitions >= settings.decisions:
            raise InputError(
                f"Priming needs {self.prime_transitions} transitions, and the run has only "
                f"{settings.decisions}. Raise steps, or lower prime_transitions."
            )

    def build(self, settings: Settings) -> Intervention | None:
        return self if self.prime_updates else None

    def idle_until(self, settings: Settings) -> None:
        return None

    def init(self, learner: Learner, state: LearnerState) -> int:
        return 0

    def due(self, clock: Clock, memory: int) -> bool:
        return clock.decisions == self.prime_transitions and memory < self.prime_updates

    def apply(self, moment: Moment, memory: int) -> tuple[LearnerState, int]:
        if memory % _UPDATES_BETWEEN_NOTICES == 0:
            log.info("Priming: %s of %s updates", f"{memory:,}", f"{self.prime_updates:,}")
        part = min(UPDATES_AT_A_TIME, self.prime_updates - memory)
        state, _ = moment.learner.learn(moment.state, part)
        state.updates.block_until_ready()
        if memory + part == self.prime_updates:
            done = f"{self.prime_updates} updates on {self.prime_transitions} transitions"
            moment.note("priming", done)
        return state, memory + part
