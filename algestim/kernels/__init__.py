"""Vector lanes, their arithmetics and straight-line programs, for every layer above."""
