"""Both effects in a few minutes, without the network: the run, and its page."""
