"""Counts and parametrisations by exact algebra."""

import math

import numpy as np
import pytest
from flint import fmpq, fmpq_poly, fmpz, nmod_mat, nmod_poly

import algestim as ae
from algestim.algebra.elimination import groebner, lifting, matrices, root_count
from algestim.algebra.elimination.kernels import monomials, residues
from algestim.algebra.elimination.lifting import Lift
from algestim.algebra.elimination.matrices import RowSpace, krylov_blocks, product
from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.algebra.polynomial import expand
from algestim.runtime.schedule import Method
from algestim.runtime.work import Work
from benchmarks.systems import cyclic, katsura

PRIME = 2**31 - 1


def count_of(equations, seed=0):
    system = ae.System.read(equations)
    return ModularRootCount([expand(equation, system.variables) for equation in system], seed)


def counted(equations, seed=0):
    count = count_of(equations, seed)
    while count.counts is None and count.step(60, Work()):
        pass
    return count


@pytest.mark.parametrize(
    ("equations", "counts", "curves"),
    [
        (katsura(6), {1: 64}, False),
        (cyclic(4), {}, True),  # with eight embedded points
        (cyclic(6), {1: 156}, False),
        (["x*y - 1", "x"], {}, False),
        (["x^2", "x*y"], {}, True),
        (["x^2*(x - 1)", "x*y"], {1: 1}, True),
        (["x^2", "y^2", "z^2*(z - 1)"], {8: 1, 4: 1}, False),
        (["x*(x - 1)", "x*(y - 2)^3*y", "x*z*y"], {3: 1}, True),  # beside a plane and a line
        (["x^2 + 1", "y*(x - 1j) - 1"], {1: 1}, False),
    ],
)
def test_counts(equations, counts, curves):
    for seed in range(3):
        count = counted(equations, seed)
        assert (count.counts, count.curves) == (counts, curves)


def test_a_parametrisation_solves_the_system_exactly():
    equations = ["(x^3 - 7*y + 1e-9)*(x - y)", "(y^2 - x*y/3 - 5)*(x - y)"]
    count = count_of(equations)
    count.advance(60, Work())
    eliminant, *above = count.written[1]
    _, inverse, _ = eliminant.derivative().xgcd(eliminant)
    x, y = (each * inverse % eliminant for each in above)
    assert eliminant.degree() == 6
    assert (x**3 - 7 * y + fmpq(1, 10**9)) % eliminant == (y**2 - x * y / 3 - 5) % eliminant == 0


@pytest.mark.parametrize("seed", range(6))
def test_a_short_form_that_confuses_roots_on_a_grid_is_not_used(seed):
    count = count_of([f"{x}*({x}^2 - 1)*({x}^2 - 4)" for x in "xyz"], seed)
    count.advance(60, Work())
    assert count.counts == {1: 125} and count.written[1][0].degree() == 125


def test_no_work_is_done_beyond_the_time_given():
    count = count_of(katsura(9))
    count.advance(0.01, Work())
    assert count.curves is None and count.spent <= 0.01 and count.agrees(1, []) is None
    while not count.has_total:
        assert count.step(60, Work())
    assert (count.agrees(512, []), count.agrees(511, []), count.agrees(510, [2])) == (True, False, None)


@pytest.mark.parametrize(
    ("equations", "total"),
    [
        (katsura(4), 16),
        (["x^2", "y^3"], 6),
        (["x*y - 1", "x"], 0),
        (["x^2 + 1", "y*(x - 1j) - 1"], 1),
        (["x^2*(x - 1)", "x*y"], None),
    ],
)
def test_the_count_over_the_rationals(equations, total):
    count = counted(equations)
    Method(count.prove()).advance(1, Work())
    assert count.proved_total == total


def test_an_unfinished_basis_over_the_rationals_proves_nothing():
    count = counted(["x^3 - 7*y", "y^3 - 5*x", "x*y*(x + y) - 3*x - 11*y"])
    Method(count.prove(effort=2e-3)).advance(1, Work())
    assert (count.total, count.proved_total) == (1, None)
    Method(count.prove()).advance(1, Work())
    assert count.proved_total == 1


def test_matrices_past_the_limit_end_the_count(monkeypatch):
    monkeypatch.setattr(groebner, "_MOST_ENTRIES", 2**15)
    assert counted(katsura(9)).counts is None


@pytest.mark.parametrize("seed", range(5))
def test_echelon_form_and_product_against_flint(seed):
    rng = np.random.default_rng(seed)
    left, right = (rng.integers(0, PRIME, shape, np.uint32) for shape in ((12, 7), (7, 15)))
    right[:, rng.choice(15, 3)] = 0
    expected = nmod_mat(left.tolist(), PRIME) * nmod_mat(right.tolist(), PRIME)
    rows, space = product(left, right, PRIME), RowSpace(15, PRIME)
    assert rows.tolist() == [list(map(int, row)) for row in expected.tolist()]
    assert [len(space.add(part)) for part in (rows[:4], rows[4:])] == [4, 3]
    reduced = [list(map(int, row)) for row in expected.rref()[0].tolist()]
    assert space.rows[np.argsort(space.pivots)].tolist() == reduced[:7]


def test_lifting_waits_for_enough_primes():
    exact = [fmpq_poly([fmpq(-(3**200), 7**90), fmpq(5, 11), 1]), fmpq_poly([fmpq(1, 13**50)])]
    primes = (p for p in range(PRIME, 0, -2) if fmpq(p).p.is_prime())
    lift, found = Lift(2, 3), None
    while found is None:
        prime = next(primes)
        images = [nmod_poly([int(c.p) * pow(int(c.q), -1, prime) for c in p.coeffs()], prime) for p in exact]
        lift.add(images, prime)
        found = lift.attempt()
    assert found == exact


@pytest.mark.parametrize("piece", [1, 10**8])
def test_krylov_blocks_against_flint(monkeypatch, piece):
    monkeypatch.setattr(matrices, "_PIECE", piece)
    rng, found = np.random.default_rng(0), []
    matrix = np.kron(np.eye(3, dtype=int), rng.integers(0, PRIME, (4, 4))).astype(np.uint32)
    matrix[0, 5] = 1

    def pieces():
        found.extend((yield from krylov_blocks(matrix, PRIME, rng))[0])

    Method(pieces()).advance(1, Work())
    exact = nmod_mat(matrix.tolist(), PRIME)
    assert len(found) > 1 and (found[0], math.prod(found)) == (exact.minpoly(), exact.charpoly())


def test_a_wrong_guess_at_the_rationals_is_not_written(monkeypatch):
    attempt = Lift.attempt
    monkeypatch.setattr(Lift, "attempt", lambda self: [p + fmpq(1, 10**400) for p in attempt(self) or ()])
    count = count_of(["x^2 - 2", "y - x"])
    count.advance(0.01, Work())
    assert count.counts == {1: 2} and not count.written


@pytest.mark.parametrize("seed", range(12))
def test_a_short_form_that_is_constant_along_a_double_root_is_not_used(seed):
    count = count_of(["(x - 3)^2", "x + y - 5"], seed)
    count.advance(1, Work())
    assert [each(0) for each in count.written[2][1:]] == [3, 2]


@pytest.mark.parametrize("prime", [2**30 + 3, PRIME])
def test_remainders_next_to_multiples_of_the_prime(prime):
    quotients = [1, prime - 1, *np.random.default_rng(0).integers(1, prime, 300).tolist()]
    values = [0, prime**2, *(quotient * prime + k for quotient in quotients for k in (-1, 0, 1))]
    assert [residues._residue(value, prime) for value in values] == [value % prime for value in values]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 500])
def test_rows_are_arranged_in_graded_reverse_lexicographic_order(count):
    rng, seeds = np.random.default_rng(count), 2
    box = np.indices((5,) * 4, np.int32).reshape(4, -1).T
    targets, sources = rng.permutation(box)[: seeds + count], rng.integers(-1, 2, seeds + count)
    order = np.arange(seeds + count)
    first_free = monomials.arrange(sources, np.ascontiguousarray(targets), seeds, order, order.copy())
    expected = np.lexsort((*targets[seeds:].T, -targets[seeds:].sum(axis=1), sources[seeds:] < 0))
    assert order.tolist() == [0, 1, *(seeds + expected)]
    assert first_free == seeds + np.count_nonzero(sources[seeds:] >= 0)


def test_a_small_factor_of_a_denominator_needs_no_lattice():
    modulus = fmpz(PRIME) ** 3
    small, large = (12345 * pow(d, -1, int(modulus)) % modulus for d in (1001, 7**12))
    assert [lifting._small_denominator(each, modulus) for each in (small, large)] == [1001, 0]


def test_an_unlucky_prime_does_not_reach_the_count_over_the_rationals(monkeypatch):
    monkeypatch.setattr(root_count, "_primes", lambda rng: iter([PRIME]))
    count = count_of([f"x^2 + {PRIME}*y^2 = 2", "x^2 + y = 1"])
    assert count.find_total(1, Work()) == 2
    Method(count.prove()).advance(1, Work())
    assert count.proved_total == 4
