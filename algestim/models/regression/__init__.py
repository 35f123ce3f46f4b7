"""Models with a response."""
