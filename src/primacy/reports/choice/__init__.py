"""Figures and pages about choices."""
