"""Measures that need no model. Each is a function of `Trials`."""
