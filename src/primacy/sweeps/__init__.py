"""Grids of training runs, on this machine or a Slurm cluster."""
