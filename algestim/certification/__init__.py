"""Prove that a root lies beside a point: Krawczyk's test, enclosures and refinement."""
