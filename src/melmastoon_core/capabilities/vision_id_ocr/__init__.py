"""Reads the machine-readable zone of a passport, an identity card or a visa."""
