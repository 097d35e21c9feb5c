"""The interventions that settings ask for."""

from pathlib import Path

from primacy.deep.interventions.alternating import Alternating
from primacy.deep.interventions.anchoring import Anchoring
from primacy.deep.interventions.annealing import Annealing
from primacy.deep.interventions.challenging import Challenging
from primacy.deep.interventions.diagnosing import Diagnosing
from primacy.deep.interventions.intervention import Intervention
from primacy.deep.interventions.priming import Priming
from primacy.deep.interventions.recycling import Recycling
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
    if period := settings.diagnosis_period:  # Before anything that would hide the symptoms.
        chosen["diagnostics"] = Diagnosing(period)
    if settings.l2_init_rate:
        chosen["l2_init"] = Anchoring(settings.l2_init_rate)
    if settings.redo_every_updates:
        chosen["redo"] = Recycling(settings.redo_every_updates, settings.redo_threshold)
    if settings.reset == "periodic":
        chosen["reset"] = Resetting(settings.as_reset(), settings.reset_clear_buffer)
    if settings.reset == "twins":
        chosen["reset"] = Alternating(settings.as_reset())
    if settings.reset == "auto":
        chosen["reset"] = Challenging(
            settings.as_reset(), settings.warmup_steps, settings.reset_budget
        )
    if getattr(settings.hyperparameters, "anneal_updates", 0):
        chosen["annealing"] = Annealing.of(settings)
    return chosen
