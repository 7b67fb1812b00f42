"""Searches for routes and rosters. They run in worker processes."""
