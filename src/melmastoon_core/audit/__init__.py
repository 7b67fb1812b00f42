"""Reading the provenance log, and proving that it is whole."""
