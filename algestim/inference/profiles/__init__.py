"""Profile likelihoods, and the confidence sets that they give."""
