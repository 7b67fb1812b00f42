"""The capability catalog: what can be run, and by which chain of steps."""
