"""Turns a recording into text, with the times of its segments."""
