from .dispatch import report as report
