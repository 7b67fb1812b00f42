"""Ports served from this process's own bounded memory."""
