"""Every module here has `pages`, and the console serves them all."""
