"""Use cases, values and ports. Imports the standard library and attrs, and does no I/O."""
