"""Models of a location."""
