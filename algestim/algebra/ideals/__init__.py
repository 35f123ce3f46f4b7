"""Ideals over the rationals: Gröbner bases, components and singular loci. Every result is exact."""
