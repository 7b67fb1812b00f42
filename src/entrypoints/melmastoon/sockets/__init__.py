"""The Socket.IO gateway."""
