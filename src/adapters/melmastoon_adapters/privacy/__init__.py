"""Finds personal data in text, and keeps it from cloud models."""
