"""The built-in capabilities, one folder each."""
