"""Learning tasks: what each trial presents, and what a choice brings."""
