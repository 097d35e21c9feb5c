"""Models playing tasks."""
