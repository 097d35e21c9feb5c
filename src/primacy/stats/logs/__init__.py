"""Training logs of other libraries, read where they lie."""
