"""The stores, written once for SQLite and PostgreSQL."""
