"""Picks the extras to offer with a booking."""
