"""Every module here has `routes`, and the server serves them all."""
