"""Processes for work that must stay off the event loop, or that may crash."""
