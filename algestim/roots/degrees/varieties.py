"""The critical points of a likelihood or a distance on the zeros of an ideal, for generic data.

On a component of codimension c, take c equations whose gradients are independent almost everywhere, and ask
that the gradient of the objective be a combination of theirs. The points where they are dependent, the
singular ones among them, form a smaller variety. With their c multipliers they have too few dimensions to
reach generic data, so they need not be removed. The same holds for points that two components share.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING

from flint import fmpq_mpoly

from algestim.algebra.expression import symbols, total
from algestim.algebra.ideals.components import components
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.polynomial import from_flint
from algestim.algebra.system import System
from algestim.roots.degrees.counting import count_roots
from algestim.roots.degrees.degree import Degree
from algestim.roots.evidence import Finding, Remark
from algestim.runtime.schedule import Budget

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions


class Criterion(Enum):
    """What is optimised over a model's points p, given data u."""

    LIKELIHOOD = "Σ u·log(p)"
    DISTANCE = "Σ (p − u)²"


def variety_degree(
    ideal: Ideal,
    criterion: Criterion,
    budget: Budget,
    options: SolverOptions,
    section: Sequence[fmpq_mpoly] = (),
) -> Degree:
    """On the zeros of `ideal` and of the planes in `section`, which must cross those transversally."""
    names = [f"p{j + 1}" for j in range(ideal.size)]
    data = [f"u{j + 1}" for j in range(ideal.size)]
    parts = components(ideal, [], budget)
    dimensions = [part.dimension - len(section) for part in parts if part.dimension >= len(section)]
    shape = f"pieces of dimensions {dimensions}" if len(dimensions) > 1 else f"dimension {sum(dimensions)}"
    count, evidence = 0, list[Finding]()
    evidence.append(Remark(f"By exact algebra, the model has {shape if dimensions else 'no points'}."))
    for part in parts:
        normals = [*part.patch.equations, *section]
        multipliers = [f"m{k + 1}" for k in range(len(normals))]
        equations = [from_flint(normal, names) for normal in normals]
        surplus = [from_flint(p, names) for p in part.ideal.generators if p not in normals]
        for j, (p, u) in enumerate(zip(symbols(names), symbols(data), strict=True)):
            slopes = (from_flint(normal.derivative(j), names) for normal in normals)
            pull = total(m * slope for m, slope in zip(symbols(multipliers), slopes, strict=True))
            equations.append(p * pull - u if criterion is Criterion.LIKELIHOOD else p - u - pull)
        piece = f" on a piece of dimension {part.dimension - len(section)}" if len(parts) > 1 else ""
        system = System(tuple(equations), (*multipliers, *names), tuple(data))
        degree = count_roots(system, f"critical points{piece}", options, surplus)
        count, evidence = count + degree, [*evidence, *degree.evidence]
    return Degree(count, evidence)
