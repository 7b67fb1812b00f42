"""Drafts a message to a guest, whose dates and amounts all come from the input."""
