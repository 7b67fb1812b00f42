"""Answers a question from the documents, with citations."""
