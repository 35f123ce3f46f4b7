"""Ways to maximise a likelihood, and the evidence that each gives."""
