"""Scoring labels against ground truth, which nothing else reads."""
