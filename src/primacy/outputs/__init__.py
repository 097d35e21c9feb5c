"""Every command's output folder. A file that primacy did not write is never replaced or deleted.

A result that is computed and then written goes through `publishing`. A run, whose files grow,
claims each as one of its `Claims`. Both keep a manifest in the folder's `.primacy`.
"""

from primacy.outputs.claims import Claims, own_log
from primacy.outputs.locks import has_writer, sole_writer
from primacy.outputs.manifests import PRIVATE, is_intact
from primacy.outputs.publishing import publishing
from primacy.outputs.unlisted import set_aside

__all__ = [
    "PRIVATE",
    "Claims",
    "has_writer",
    "is_intact",
    "own_log",
    "publishing",
    "set_aside",
    "sole_writer",
]
