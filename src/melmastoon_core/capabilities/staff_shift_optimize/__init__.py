"""Who works which shift on which day."""
