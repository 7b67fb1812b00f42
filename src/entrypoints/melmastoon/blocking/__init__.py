"""The library for callers with no event loop."""
