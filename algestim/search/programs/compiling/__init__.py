"""Formulas as straight-line programs for the kernel that adds over rows."""
