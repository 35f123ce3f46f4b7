"""The real zeros of small systems by exact algebra alone, as rationals or narrow balls."""
