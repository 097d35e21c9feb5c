"""Small simulated files to try the commands on. `python docs/make_samples.py` makes them."""

from primacy.samples.writing import write_samples

__all__ = ["write_samples"]
