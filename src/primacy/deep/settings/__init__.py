"""What a run is: its settings, their checks and the presets. Nothing here imports JAX."""
