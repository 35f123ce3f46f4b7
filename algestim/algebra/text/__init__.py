"""Expressions from what users write: text, or sympy objects."""
