"""A fit and what follows from it: intervals, tests, the bootstrap, summaries and plots."""
