"""Numbers: exact rationals, what a float stands for, and constants such as pi."""
