"""Housekeeping routes by iterated local search."""
