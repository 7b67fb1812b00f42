"""Rosters by column generation: the hard rules bind each person alone, and only the cover ties people together."""
