"""Every module here has a Typer `app`. Each imports what is heavy only when its command runs."""
