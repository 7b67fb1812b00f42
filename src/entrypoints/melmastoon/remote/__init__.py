"""The library over HTTP. The server runs the embedded method itself, with the rights of the token."""
