"""What the cloud does for an edge node."""
