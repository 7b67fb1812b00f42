"""Who cleans which rooms, and in what order."""
