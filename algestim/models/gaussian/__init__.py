"""Normal models of a covariance matrix."""
