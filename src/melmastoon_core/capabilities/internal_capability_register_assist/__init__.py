"""Drafts a capability from a description, for an admin to approve."""
