"""Which adapter serves which port, an area to a module."""
