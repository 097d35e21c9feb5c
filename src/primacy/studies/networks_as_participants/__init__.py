"""Small Q-networks play the tournament, beside the people and tabular learners."""

from primacy.studies.networks_as_participants.playing import run

__all__ = ["run"]
