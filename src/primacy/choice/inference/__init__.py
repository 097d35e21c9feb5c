"""Fitting models to trials, and what follows from the fits."""
