"""An edge node and its cloud. `node/` runs at the desk, and `cloud/` answers it."""
