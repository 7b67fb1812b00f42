"""Evals: suites of cases, run through RunInference and graded."""
