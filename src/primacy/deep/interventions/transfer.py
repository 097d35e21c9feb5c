"""Buffer transfer (Nikishin et al. 2022, section 3.2): starting from another run's replay."""

from dataclasses import dataclass
from pathlib import Path

from primacy.deep.agents.agent import with_data_statistics
from primacy.deep.interventions.intervention import (
    Clock,
    Intervention,
    InterventionSettings,
    Moment,
)
from primacy.deep.learner import Learner, LearnerState
from primacy.deep.runs.checkpoints import Checkpoints, unpack
from primacy.deep.runs.folder import RunFolder
from primacy.deep.settings.settings import Settings
from primacy.errors import InputError

_MUST_AGREE = (
    "agent",
    "task",
    "action_repeat",
    "buffer_size",
    "env_kwargs",
    "env_wrappers",
    "normalize_observations",
)


@dataclass(frozen=True)
class BufferTransfer(InterventionSettings):
    """It is on when the run has a `buffer_from`."""

    def build(self, settings: Settings) -> Intervention | None:
        return _Transfer(settings) if settings.buffer_from else None


@dataclass(frozen=True)
class _Transfer(Intervention):
    """Its memory is whether the buffer has been taken over."""

    settings: Settings

    def init(self, learner: Learner, state: LearnerState) -> bool:
        return False

    def due(self, clock: Clock, memory: bool) -> bool:
        return not memory

    def apply(self, moment: Moment, memory: bool) -> tuple[LearnerState, bool]:
        check_donor(self.settings)
        replay = moment.learner.replay
        saved = Checkpoints(Path(str(self.settings.buffer_from))).required(
            ("replay", "learner/agent/statistics")
        )
        inherited = replay.cut(unpack(saved, "replay", moment.state.replay))
        moment.note("transfer", f"{replay.rows(inherited)} transitions")
        ours = moment.state.agent
        theirs = unpack(saved, "learner/agent/statistics", ours.statistics)
        agent = with_data_statistics(ours, ours._replace(statistics=theirs))
        return moment.state._replace(agent=agent, replay=inherited), True


def check_donor(settings: Settings) -> None:
    donor = RunFolder(Path(str(settings.buffer_from)))
    record, ours, fields = donor.record(), settings.flat(), settings.fields()
    for name in _MUST_AGREE:
        theirs = record["settings"].get(name, name in fields and fields[name].default)
        if (tuple(theirs) if isinstance(theirs, list) else theirs) != ours[name]:
            raise InputError(
                f"The buffer of {donor.path} does not fit this run: "
                f"its {name} is {theirs}, not {ours[name]}."
            )
    if record["state"] != "finished":
        raise InputError(f"The run in {donor.path} is not finished. Finish it first.")
