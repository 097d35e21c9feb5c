"""The full hierarchy: a design, its priors, and NUTS over everyone at once."""
