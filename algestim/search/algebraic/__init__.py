"""The maximum of an algebraic likelihood, from the critical points of every face of its region."""
