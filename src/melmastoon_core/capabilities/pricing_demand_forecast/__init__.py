"""Forecasts occupied rooms, with 80% intervals."""
