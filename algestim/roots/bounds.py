"""Upper bounds on the number of isolated roots, without solving."""

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from algestim.algebra.system import System
from algestim.homotopy.monomial_bound import MonomialBound
from algestim.roots.options import Settings, SolverOptions
from algestim.roots.preparation import prepare


@dataclass(frozen=True)
class RootBounds:
    """Each is also the number of paths of a start system: total degree and polyhedral.

    The mixed volume has the origin added to every support, so it covers roots with zero coordinates.
    """

    bezout: int
    mixed_volume: int


def root_bounds(equations: Any, variables: Any = None, **options: Unpack[SolverOptions]) -> RootBounds:
    """Bound the number of isolated roots, without solving. The arguments are those of `solve`.

    Constants such as pi are taken to 30 digits.

    Returns:
        `bezout` and `mixed_volume`, of the square polynomial system that `solve` would track.

    >>> root_bounds(["x*y - 1", "x*y + x - 3"])
    RootBounds(bezout=4, mixed_volume=1)
    """
    settings = Settings.read(options)
    with settings.work() as work:
        prepared = prepare(System.read(equations, variables).approximated(), settings)
        if prepared is None:
            return RootBounds(0, 0)
        bound = MonomialBound(prepared.polynomials, np.random.default_rng(settings.seed))
        bound.advance(math.inf, work)
        if bound.refusal:
            raise bound.refusal
        return RootBounds(bound.bezout, bound.count)
