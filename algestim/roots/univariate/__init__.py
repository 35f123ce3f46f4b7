"""Roots in one unknown."""
