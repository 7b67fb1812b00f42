"""Suggests a room rate from the best available rate (BAR) and the signs of demand."""
