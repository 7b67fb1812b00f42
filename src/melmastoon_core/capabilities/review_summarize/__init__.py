"""Sums up guests' reviews, with themes, counts and verbatim quotes."""
