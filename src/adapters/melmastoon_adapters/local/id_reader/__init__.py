"""The local reader of identity documents."""
