"""Measure, model and remove the hold that first experiences have on a learner."""

from primacy.compilation import keep_compiled_code
from primacy.errors import InputError, PrimacyError

__all__ = ["InputError", "PrimacyError", "keep_compiled_code"]
