"""Parameter homotopies: routes between data, monodromy and the trace test."""
