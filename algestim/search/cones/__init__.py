"""Branch and bound for normal models whose covariance matrix is linear in the parameters."""
