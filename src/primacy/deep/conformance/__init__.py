"""Checks that a user's agent or intervention keeps the promises that the loop relies on."""
