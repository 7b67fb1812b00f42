"""Who may sign in to the console, by one-time link."""
