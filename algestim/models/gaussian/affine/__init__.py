"""Normal models whose covariance matrix lies in an affine space."""
