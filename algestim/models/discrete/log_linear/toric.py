"""The likelihood equations of a log-linear model, in the probabilities of the cells."""

from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat

from algestim.algebra.expression import product, symbols, total
from algestim.algebra.system import System
from algestim.models.discrete.log_linear.design import Design
from algestim_bridges.errors import InputError

MOST_CELLS = 256
_HIGHEST_DEGREE = 100


def _exponents(design: Design) -> Any:
    if len(design.values) > MOST_CELLS:
        raise InputError(
            f"The equations are written for up to {MOST_CELLS} cells, and this table has "
            f"{len(design.values):,}. Use fit(), which needs no equations."
        )
    columns = design.whole_columns()
    columns[:, 1:] -= columns[:, 1:].min(axis=0)
    _check_degree(columns.max())
    return columns


def _check_degree(degree: int) -> None:
    if degree > _HIGHEST_DEGREE:
        raise InputError(
            f"The equations of this design have a degree above {_HIGHEST_DEGREE}. Use small whole numbers "
            "in the design, or use fit(), which needs no equations."
        )


def monomials(design: Design) -> list[str]:
    """Each cell's probability, up to a common factor."""
    return ["*".join(["1", *(f"t{k}^{e}" for k, e in enumerate(row[1:]) if e)]) for row in _exponents(design)]


def likelihood_equations(design: Design, counts: list[int], names: tuple[str, ...]) -> System:
    """The margins match the observed ones, and the probabilities, none zero, obey the model's binomials."""
    columns, cells, size = _exponents(design), symbols(names), sum(counts)
    margins = [
        total(weight * cell for weight, cell in zip(column, cells, strict=True) if weight)
        - fmpq(int(column @ np.array(counts, object)), size)
        for column in columns.T
    ]
    moves = _moves(columns)
    _check_degree(max((sum(map(abs, move)) // 2 for move in moves), default=0))
    binomials = [
        product(cell**k for cell, k in zip(cells, move, strict=True) if k > 0)
        - product(cell**-k for cell, k in zip(cells, move, strict=True) if k < 0)
        for move in moves
    ]
    return System((*margins, *binomials), names, nonzero=tuple(cells))


def _moves(columns: Any) -> list[list[int]]:
    """A short basis of all the tables of whole numbers that have no margins."""
    transform = fmpz_mat(columns.tolist()).hnf(transform=True)[1].tolist()
    basis = transform[columns.shape[1] :]
    return [list(map(int, move)) for move in fmpz_mat(basis).lll().tolist()] if basis else []
