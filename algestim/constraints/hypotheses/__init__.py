"""Null hypotheses: the ready ones, and those that users write."""
