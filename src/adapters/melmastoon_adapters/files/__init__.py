"""Documents in files: finding them, and reading each format into Markdown."""
