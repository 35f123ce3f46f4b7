"""Multiple roots and curves."""
