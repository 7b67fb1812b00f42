"""Fits anomaly models. Scoring is in the core, and needs none of this."""
