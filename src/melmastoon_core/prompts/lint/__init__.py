"""The prompt linter."""
