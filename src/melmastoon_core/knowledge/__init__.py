"""Documents, and the retrieval of passages from them."""
