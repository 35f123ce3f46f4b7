"""The maximum of a sum of logarithms and rational terms, from the critical points of its region's faces.

Start at `verdict.py`. These words are used throughout:

- ℓ is the log-likelihood, and its *height* is ℓ shifted and scaled to a moderate size.
- A *barrier* is an irreducible polynomial inside a logarithm or a denominator. ℓ has no value at its zeros.
- A *wall* is any other irreducible factor of an inequality. Its zeros may bound the region.
- A *flat* is the set of solutions of linear equations, and a *chart* gives it coordinates.
- A *face* is a component of the zeros of the constraints and some walls, or of a face's singular points.
"""
