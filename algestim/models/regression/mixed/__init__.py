"""Linear mixed models, and what meta-analysis and variance components share with them."""
