"""An edge node's own language model, and its link to the cloud."""
