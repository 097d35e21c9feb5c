"""Bandit problems, and models playing them."""
