"""Shteingart, Neiman and Loewenstein (2013), "The role of first impression in operant learning"."""

from primacy.studies.outcome_primacy.reproduction import run

__all__ = ["run"]
