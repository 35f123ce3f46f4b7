"""The equations of the critical points of ℓ on a face, and their real solutions."""

from __future__ import annotations

import contextlib
import itertools
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from flint import fmpq, fmpq_mpoly

from algestim.algebra.derivatives import Derivatives, jacobian
from algestim.algebra.evaluation import numbered_names
from algestim.algebra.expression import Expression, constant, symbols, total
from algestim.algebra.ideals.components import Patch, atlas, components, patch_of
from algestim.algebra.ideals.ideal import Ideal
from algestim.algebra.matrices import determinant
from algestim.algebra.polynomial import from_flint, ring, to_flint
from algestim.algebra.system import System
from algestim.roots.exact.conjugates import finite_zeros
from algestim.roots.exact.substitution import zeros_by_substitution
from algestim.roots.exact.zeros import Zeros, zeros_by_paths, zeros_of
from algestim.roots.options import is_native
from algestim.runtime.schedule import BRIEF_BUDGET, SHORT_BUDGET, Budget, OverBudgetError
from algestim.runtime.work import Work
from algestim.search.algebraic.cost import suits_substitution, within_limit
from algestim.search.algebraic.faces import GEOMETRY_BUDGET, Face
from algestim.search.algebraic.form.problem import Builder, Problem
from algestim.search.algebraic.many_poles import is_long, roots_of_score, zeros_of_logs
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions

_CLEARED_TERMS = 20_000  # a score that would be longer over one denominator is not multiplied out
_BASIS_UNKNOWNS = 20  # with one for each denominator; with more, no Gröbner basis is tried


def score_equations(problem: Problem, names: Sequence[str], constraints: Sequence[fmpq_mpoly]) -> System:
    """∇ℓ = Σ multiplier·∇constraint, with every constraint zero and no barrier zero."""
    held = [from_flint(constraint, names) for constraint in constraints]
    multipliers = numbered_names("lambda", len(held), names)
    pulls = total(m * h for m, h in zip(symbols(multipliers), held, strict=True))
    gradient = Derivatives(names).gradient(problem.expression(names) - pulls)
    scores = [gradient.get(name, constant(0)) for name in names]
    barriers = tuple(from_flint(problem.factors[f], names) for f in sorted(problem.barriers))
    return System((*scores, *held), (*names, *multipliers), nonzero=barriers)


def _along(patch: Patch, score: System) -> list[Expression]:
    """The derivative of ℓ along each tangent."""
    return [
        total(from_flint(step, score.variables) * slope for step, slope in zip(tangent, score, strict=True))
        for tangent in patch.tangents
    ]


def model_equations(problem: Problem, names: Sequence[str]) -> System:
    """Equations whose roots are the critical points at which the constraints are smooth.

    They have a multiplier for each constraint if those are unique, and otherwise none.
    """
    budget, constraints, rng = Budget(GEOMETRY_BUDGET), problem.constraints, random.Random(0)
    written = score_equations(problem, names, constraints)
    nonzero = [problem.factors[f] for f in problem.barriers]
    try:
        parts = (
            components(Ideal.of(constraints, problem.size, budget), nonzero, budget) if constraints else []
        )
        if all(
            len(patch_of(constraints, part.ideal, budget).equations) == len(constraints) for part in parts
        ):
            return written
        atlases = [atlas(part, nonzero, budget) for part in parts]
    except OverBudgetError:
        return written
    score, products, guards = score_equations(problem, names, []), [constant(1)], []
    for part, (patches, singular) in zip(parts, atlases, strict=True):
        own = [from_flint(polynomial, names) for polynomial in part.ideal.generators]
        own += [slope for patch in patches for slope in _along(patch, score) if slope]
        products = list(dict.fromkeys(first * second for first in products for second in own))
        if singular:  # a combination of these vanishes on the singular locus, and elsewhere only by chance
            terms = [patch.minor for patch in patches] + list(part.ideal.generators) * (len(parts) > 1)
            guards.append(from_flint(sum(rng.randrange(10**4, 10**5) * term for term in terms), names))
    return System(tuple(products or [constant(0)]), tuple(names), nonzero=(*score.nonzero, *guards))


def _independent_equations(face: Face) -> list[fmpq_mpoly] | None:
    """As many equations as the face's codimension that generate its ideal, if those at hand do."""
    if not face.component or len(face.curved) == face.chart.size - face.dimension:
        return list(face.curved)
    chosen = [equation for equation in face.patches[0].equations if not equation.is_zero()]
    with contextlib.suppress(OverBudgetError):
        budget = Budget(GEOMETRY_BUDGET)
        ideal = Ideal.of(chosen, face.chart.size, budget)
        if len(chosen) == face.chart.size - face.dimension and all(
            ideal.holds(p, budget) for p in face.curved
        ):
            return chosen
    return None


def lagrange_equations(face: Face) -> tuple[System, bool]:
    """The equations, in the flat's unknowns and then multipliers, and whether they miss no critical point.

    Surplus equations would leave the multipliers open, so random combinations of them stand in.
    """
    names = face.problem.names
    curved = [from_flint(polynomial, names) for polynomial in face.curved]
    if not face.dimension:
        barriers = score_equations(face.problem, names, []).nonzero
        return System(tuple(curved), names, nonzero=barriers), True
    if (independent := _independent_equations(face)) is not None:
        return score_equations(face.problem, names, independent), True
    rng, count = random.Random(0), face.chart.size - face.dimension
    mixed = [sum(rng.randrange(-999, 1000) * polynomial for polynomial in face.curved) for _ in range(count)]
    system = score_equations(face.problem, names, mixed)
    return System((*system.equations[: len(names)], *curved), system.variables, nonzero=system.nonzero), False


def critical_points(face: Face, options: SolverOptions, work: Work) -> Zeros:
    """The critical points at which a face is smooth. If it was not split, its singular points too."""
    if is_native(options) and not face.curved and is_long(face.problem):
        within_limit(face.problem, options)
        if zeros := zeros_of_logs(face.problem, work):
            return zeros
        if roots := roots_of_score(face.problem, lagrange_equations(face)[0], work):
            return zeros_of(roots)
    if is_native(options) or not face.dimension or face.problem.is_constant:
        budget = SHORT_BUDGET if face.curved else BRIEF_BUDGET  # on a curved face, paths seldom give a proof
        if zeros := exact_critical_points(face, Budget(options.get("effort", 1) * budget)):
            return zeros
    options = within_limit(face.problem, options)
    system, is_whole = lagrange_equations(face)
    found = zeros_by_paths(system, options)
    found.is_unproved |= not is_whole
    if face.curved and not face.component:
        singular = zeros_by_paths(_singular_points(face, system), options) if face.dimension else Zeros()
        if singular.curves or (found.curves and not face.dimension):
            found.has_gaps = True  # ℓ varies along them
        found += Zeros(singular.real, is_unproved=singular.is_unproved, has_gaps=singular.has_gaps)
    return found


def _singular_points(face: Face, lagrange: System) -> System:
    names = face.problem.names
    curved = [from_flint(polynomial, names) for polynomial in face.curved]
    normals = jacobian(curved, names)
    minors = [
        determinant([[row[j] for j in columns] for row in normals])
        for columns in itertools.combinations(range(len(names)), len(curved))
    ]
    return System((*curved, *minors), tuple(names), nonzero=lagrange.nonzero)


def exact_critical_points(face: Face, budget: Budget) -> Zeros | None:
    """The critical points by exact algebra, patch by patch; None if that is too slow."""
    if not face.chart.size:
        return Zeros([()], 1)
    names = face.problem.names
    score = score_equations(face.problem, names, [])
    if not face.curved:
        return _exact_zeros(score, face.problem, budget)
    if not face.component:
        return None
    if len(face.patches) > 1 and face.dimension > 1:
        # Lagrange's equations serve for all patches if they have finitely many roots: at a singular point
        # the multipliers would fill a line.
        system, is_whole = lagrange_equations(face)
        if is_whole and (zeros := _by_basis(system, len(names), Budget(budget.left / 2))):
            return zeros
    found, held = Zeros(), [from_flint(polynomial, names) for polynomial in face.curved]
    for patch in face.patches:
        minor = from_flint(patch.minor, names)
        nonzero = score.nonzero if patch.minor.is_constant() else (*score.nonzero, minor)
        system = System((*held, *_along(patch, score)), score.variables, nonzero=nonzero)
        if (zeros := _exact_zeros(system, face.problem, budget)) is None:
            return None
        found += zeros
        held.append(minor)  # later patches need cover only what this one leaves out
    return found


def level_samples(face: Face, effort: float) -> Zeros | None:
    """If ℓ is constant on a face: the points of it whose distance from an arbitrary point is critical.

    Every bounded piece of the face that meets no smaller face holds one of them.
    """
    names, budget = face.problem.names, Budget(effort * SHORT_BUDGET)
    if face.component and not face.problem.is_constant:
        with contextlib.suppress(OverBudgetError, InputError):
            slopes = _along(face.patches[0], score_equations(face.problem, names, []))
            ideal = Ideal.of(face.curved, len(names), budget)
            if all(ideal.holds(to_flint(slope, names, _CLEARED_TERMS)[0], budget) for slope in slopes):
                return _distance_critical_points(face, budget)
    return _distance_critical_points(face, budget) if face.problem.is_constant else None


def _distance_critical_points(face: Face, budget: Budget) -> Zeros | None:
    distance = Builder(face.chart.size)
    for j, x in enumerate(ring(face.chart.size).gens()):
        distance.add_fraction((j + 2) * (x - fmpq(j * j + 3, 7 * j + 11)) ** 2, [])
    return exact_critical_points(replace(face, problem=distance.finish()), budget)


def _exact_zeros(system: System, problem: Problem, budget: Budget) -> Zeros | None:
    names = system.variables
    if suits_substitution(problem) or problem.is_constant:
        with contextlib.suppress(InputError):  # too many terms
            cleared = [to_flint(part, names, _CLEARED_TERMS)[0] for part in (*system, *system.nonzero)]
            if found := zeros_by_substitution(cleared[: len(system)], cleared[len(system) :], len(names)):
                return found
    return _by_basis(system, len(names), budget)


def _by_basis(system: System, kept: int, budget: Budget) -> Zeros | None:
    """The first `kept` coordinates of the roots, if those are finitely many."""
    if len(system.variables) + len(system.denominators) > _BASIS_UNKNOWNS:
        return None
    lifted = system.lifted()
    with contextlib.suppress(OverBudgetError, InputError):
        polynomials = [to_flint(part, lifted.variables, _CLEARED_TERMS)[0] for part in lifted]
        ideal = Ideal.of(polynomials, len(lifted.variables), budget)
        if not ideal.has_zeros or ideal.is_finite:
            return finite_zeros(ideal, kept, budget)
    return None
