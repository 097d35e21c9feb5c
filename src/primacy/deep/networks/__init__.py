"""Layers and networks, as trees of arrays that act on batches."""
