"""The irreducible components of a system's solutions: their dimensions, degrees and points."""
