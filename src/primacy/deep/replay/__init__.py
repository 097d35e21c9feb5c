"""Replay buffers, as pure functions over arrays that live on the device."""
