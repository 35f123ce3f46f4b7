"""R-style formulas, with lme4's random terms. Their text is parsed and never run as code."""

from algestim.data.formulas.design import Design, RandomTerm, check_rank, read_formula
from algestim.data.formulas.frame import Frame

__all__ = ["Design", "Frame", "RandomTerm", "check_rank", "read_formula"]
