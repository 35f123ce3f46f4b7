"""Systems with numbers that are not exact rationals: computed floats, roots of numbers, and pi."""
