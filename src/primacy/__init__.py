"""Measure, model and remove the hold that first experiences have on a learner."""

from primacy.errors import InputError, PrimacyError

__all__ = ["InputError", "PrimacyError"]
