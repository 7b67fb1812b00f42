"""In-process search over stored chunks."""
