"""The interventions that settings ask for."""

from pathlib import Path

from primacy.deep.interventions.intervention import Intervention
from primacy.deep.interventions.priming import Priming
from primacy.deep.interventions.resetting import Resetting
from primacy.deep.interventions.transfer import BufferTransfer
from primacy.deep.settings.settings import Settings


def interventions_of(settings: Settings) -> dict[str, Intervention]:
    """In the order in which they apply, by the names under which checkpoints hold their memory."""
    chosen: dict[str, Intervention] = {}
    if settings.buffer_from:
        chosen["transfer"] = BufferTransfer(Path(settings.buffer_from), settings)
    if settings.prime_updates:
        chosen["priming"] = Priming(settings.prime_updates, settings.prime_transitions)
    if settings.reset == "periodic":
        chosen["reset"] = Resetting(settings.as_reset(), settings.reset_clear_buffer)
    return chosen
