"""The route to a maximum through all the critical points."""
