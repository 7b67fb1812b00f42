"""What an edge node does."""
