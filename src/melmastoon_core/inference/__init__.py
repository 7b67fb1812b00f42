"""RunInference and the stages that a request passes through."""
