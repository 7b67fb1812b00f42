"""The library's methods, an area to a module."""
