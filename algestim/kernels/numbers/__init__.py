"""The arithmetics that `kernels/lanes.py` compiles to, written on vectors of doubles."""
