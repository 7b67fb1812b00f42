"""What carries requests to an agent and its responses back."""
