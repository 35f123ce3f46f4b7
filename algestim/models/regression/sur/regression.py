"""Several regressions on the same rows, compressed to a few orthogonal coordinates."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from algestim.data.arrays import Floats, centered
from algestim.search.information import flat_direction, nullity

# The sine of an angle below which a vector counts as lying in a subspace.
IN_SPAN = 1e-11
_MOST_POOLED = 8  # equations, all of whose subsets are examined for shared regressors

Owners = tuple[tuple[int, ...], ...]


class Regression(NamedTuple):
    """With coefficients `least_squares + directions @ t`, the residual is `residual - basis @ t`."""

    least_squares: Floats
    directions: Floats
    basis: Floats  # orthonormal
    residual: Floats  # exactly zero for a perfect fit


class Collinear(Exception):
    """The arguments are the position of a design matrix, a vector that it takes to zero, and the number
    of such vectors in all the designs."""


def compress(responses: list[Floats], designs: list[Floats]) -> list[Regression]:
    prepared = [_center(design, response) for design, response in zip(designs, responses, strict=True)]
    whole = np.linalg.qr(np.hstack([columns for columns, _, _ in prepared]), "r")
    blocks = np.split(whole, np.cumsum([design.shape[1] + 1 for design in designs])[:-1], axis=1)
    regressions = []
    for place, (block, (_, back, offset)) in enumerate(zip(blocks, prepared, strict=True)):
        design, response = block[:, :-1], block[:, -1]
        if (flat := flat_direction(design, IN_SPAN)) is not None:
            raise Collinear(place, back @ flat, sum(nullity(each[:, :-1], IN_SPAN) for each in blocks))
        basis, triangular = np.linalg.qr(design)
        directions, fitted = back @ np.linalg.inv(triangular), basis.T @ response
        residual = response - basis @ fitted
        residual *= np.linalg.norm(residual) > 1e-3 * IN_SPAN * np.linalg.norm(response)
        regressions.append(Regression(offset + directions @ fitted, directions, basis, residual))
    return regressions


def span_of(regressions: list[Regression]) -> Floats:
    """Orthonormal columns that span all the regressors."""
    vectors, values, _ = np.linalg.svd(np.hstack([own.basis for own in regressions]), full_matrices=False)
    return np.asarray(vectors[:, values > IN_SPAN])


def pool_regressors(regressions: list[Regression]) -> tuple[Floats, Owners]:
    """Unit columns that span the regressors, each with the equations that have it; none that all have.

    Two columns are orthogonal if the owners of one include those of the other. With two equations, so are
    all but the first of each, the second of each, and so on: they are the canonical pairs.
    """
    size = len(regressions)
    if size <= _MOST_POOLED:
        pool, owners = _pool(regressions, range(size, 0, -1))
        # Spaces can also meet in ways that no common basis describes, such as x, y and x + y in one plane.
        if sum(map(len, owners)) == sum(own.basis.shape[1] for own in regressions):
            return _without_common(pool, owners, size)
    return _without_common(*_pool(regressions, (size, 1)), size)


def _pool(regressions: list[Regression], counts: Iterable[int]) -> tuple[Floats, Owners]:
    pool, owners = regressions[0].basis[:, :0], Owners()
    for users in (users for count in counts for users in combinations(range(len(regressions)), count)):
        bases = [regressions[k].basis for k in users]
        taken = pool[:, [set(users) <= set(theirs) for theirs in owners]]
        outside = [bases[0] - basis @ (basis.T @ bases[0]) for basis in bases]
        new = bases[0] @ null_space(np.vstack([taken.T @ bases[0], *outside]))
        pool, owners = np.hstack([pool, new]), owners + (users,) * new.shape[1]
    return pool, owners


def _without_common(pool: Floats, owners: Owners, size: int) -> tuple[Floats, Owners]:
    common = sum(len(users) == size for users in owners)
    pool, owners = pool[:, common:], owners[common:]
    if size == 2:
        first, second = np.split(pool, [owners.count((0,))], axis=1)
        left, _, right = np.linalg.svd(first.T @ second)
        pool = np.hstack([first @ left, second @ right.T])
    return pool, owners


def _center(design: Floats, response: Floats) -> tuple[Floats, Floats, Floats]:
    """Centre the columns if one is constant; the coefficients are then `offset + back @` those found."""
    columns = np.column_stack([design, response])
    back, offset = np.eye(design.shape[1]), np.zeros(design.shape[1])
    constant = np.flatnonzero((design == design[0]).all(axis=0) & (design[0] != 0))
    if len(constant):
        place, value = constant[0], design[0, constant[0]]
        means, columns = centered(columns)
        columns[:, place], means[place] = value, 0
        back[place] -= means[:-1] / value
        offset[place] = means[-1] / value
    return columns, back, offset


def null_space(columns: Floats) -> Floats:
    """Orthonormal columns, for a matrix whose own columns are no longer than about one."""
    _, values, axes = np.linalg.svd(columns, full_matrices=len(columns) < columns.shape[1])
    return np.asarray(axes[np.count_nonzero(values > IN_SPAN) :].T)


def dependent_responses(regressions: list[Regression]) -> tuple[list[int], bool]:
    """Equations whose residuals some coefficients make linearly dependent, and whether limits can do so.

    A relation among residuals may draw on the regressors of those equations alone that take part in it.
    """
    chosen, in_limit = list(range(len(regressions))), False
    while chosen:
        span = span_of([regressions[k] for k in chosen])
        residuals = np.column_stack([regressions[k].residual for k in chosen])
        lengths = np.linalg.norm(residuals, axis=0)
        residuals = residuals / np.where(lengths > 0, lengths, 1)
        involved = np.linalg.norm(null_space(residuals - span @ (span.T @ residuals)), axis=1) > 100 * IN_SPAN
        in_limit |= bool(involved.any())
        if involved.all():
            break
        chosen = [k for k, takes_part in zip(chosen, involved, strict=True) if takes_part]
    return chosen, in_limit
