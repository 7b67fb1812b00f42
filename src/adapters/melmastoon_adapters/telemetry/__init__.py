"""Metrics and traces. Their libraries are imported only once someone asks."""
