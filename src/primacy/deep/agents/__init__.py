"""The agents. Each module has `environment(settings)` and `build(settings, spaces)`."""
