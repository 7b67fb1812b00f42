"""Describes a room for publication, from its real amenities."""
