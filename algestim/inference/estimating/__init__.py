"""What estimators other than the maximum of a likelihood share: domains, and solving for many data sets."""
