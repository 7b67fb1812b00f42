"""The web console: plain forms over the same use cases as the API."""
