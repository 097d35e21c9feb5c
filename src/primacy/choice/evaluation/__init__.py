"""Judging fitted models: against each other, against behaviour, and by recovery."""
