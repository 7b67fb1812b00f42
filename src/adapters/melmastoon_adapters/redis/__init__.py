"""What instances share through Redis. Each part works on while Redis is away."""
