"""What a run is: its settings, their checks, and the names that look components up."""
