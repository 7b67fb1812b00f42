"""The conversation between a customer and an agent."""
