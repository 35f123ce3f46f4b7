"""Seeded systems of several kinds, as text."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from flint import fmpz_poly


def _random_sum(monomials: Iterable[Sequence[str]], rng: np.random.Generator) -> str:
    return " + ".join("*".join([f"{rng.normal():.3f}", *monomial]) for monomial in monomials)


def dense(unknowns: int, degree: int, seed: int = 0) -> list[str]:
    rng, names = np.random.default_rng(seed), ["1", *(f"x{i}" for i in range(unknowns))]
    monomials = list(itertools.combinations_with_replacement(names, degree))
    return [_random_sum(([x for x in m if x != "1"] for m in monomials), rng) for _ in range(unknowns)]


def multilinear(players: int, seed: int = 0) -> list[str]:
    """The totally mixed equilibria of a game with two strategies for each player."""
    rng, equations = np.random.default_rng(seed), []
    for player in range(players):
        others = [f"x{i}" for i in range(players) if i != player]
        subsets = (subset for size in range(players) for subset in itertools.combinations(others, size))
        equations.append(_random_sum(subsets, rng))
    return equations


def bilinear(left: int, right: int, seed: int = 0) -> list[str]:
    rng = np.random.default_rng(seed)
    xs, ys = ([[], *([f"{name}{i}"] for i in range(size))] for name, size in (("x", left), ("y", right)))
    return [_random_sum((x + y for x in xs for y in ys), rng) for _ in range(left + right)]


def sparse(unknowns: int, terms: int, degree: int, seed: int = 0) -> list[str]:
    rng, names = np.random.default_rng(seed), [f"x{i}" for i in range(unknowns)]
    return [
        _random_sum([[], *(rng.choice(names, rng.integers(1, degree + 1)) for _ in range(terms))], rng)
        for _ in names
    ]


def katsura(n: int) -> list[str]:
    def u(i: int) -> str:
        return f"x{abs(i)}"

    sums = [" + ".join(f"{u(i)}*{u(m - i)}" for i in range(m - n, n + 1)) + f" = {u(m)}" for m in range(n)]
    return [*sums, " + ".join(map(u, range(-n, n + 1))) + " = 1"]


def cyclic(n: int) -> list[str]:
    windows = [["*".join(f"x{(i + j) % n}" for j in range(k)) for i in range(n)] for k in range(1, n + 1)]
    return [*map(" + ".join, windows[:-1]), windows[-1][0] + " = 1"]


def nearly_products(unknowns: int, seed: int = 0) -> list[str]:
    """Products of planes that the equations partly share, and a tiny term: clusters, and nearly curves."""
    rng, names = np.random.default_rng(seed), [f"x{i}" for i in range(unknowns)]

    def plane() -> str:
        return "(" + " + ".join(f"({rng.integers(-3, 4)})*{x}" for x in ["1", *names]) + ")"

    planes = [plane() for _ in range(8 * unknowns)]
    equations = ["*".join(rng.choice(planes, 3)) for _ in names]
    equations[0] += f" + {'*'.join([f'1/10^{rng.integers(3, 17)}', *rng.choice(names, rng.integers(3))])}"
    return equations


def minors(seed: int = 0) -> list[str]:
    """Where a 3 by 5 matrix of quadrics in three unknowns loses rank: 10 equations, 80 roots."""
    a, b, c = ([f"({dense(3, 2, 15 * seed + 5 * i + j)[0]})" for j in range(5)] for i in range(3))
    return [
        " + ".join(f"{a[i]}*({b[j]}*{c[k]} - {b[k]}*{c[j]})" for i, j, k in ((p, q, r), (q, r, p), (r, p, q)))
        for p, q, r in itertools.combinations(range(5), 3)
    ]


def one_unknown(degree: int, seed: int = 0) -> list[str]:
    coefficients = np.random.default_rng(seed).integers(1, 10**4, degree + 1)
    signs = np.random.default_rng([seed, 1]).choice([-1, 1], degree + 1)
    return [" + ".join(f"({c})*x^{power}" for power, c in enumerate(coefficients * signs))]


def real_roots(degree: int, seed: int = 0) -> list[str]:
    """The characteristic polynomial of a symmetric tridiagonal matrix: its roots are real and distinct."""
    rng, before, polynomial = np.random.default_rng(seed), fmpz_poly([]), fmpz_poly([1])
    for diagonal, square in rng.integers([-3, 20], [4, 30], (degree, 2)).tolist():
        before, polynomial = polynomial, polynomial * fmpz_poly([-diagonal, 1]) - square * before
    return [" + ".join(f"({c})*x^{power}" for power, c in enumerate(polynomial.coeffs()))]


def double_roots(seed: int = 0) -> list[str]:
    """Nine double roots beside 18 simple ones."""
    (plane, *_), (quadric, *_), (_, *cubics) = (dense(3, d, 3 * seed + d) for d in (1, 2, 3))
    return [f"({plane})^2*({quadric})", *cubics]


def curve_beside_points(seed: int = 0) -> list[str]:
    """Two equations share a plane, which meets the third in a curve. Twelve roots lie elsewhere."""
    (plane, *_), (first, second, _), (cubic, *_) = (dense(3, d, 3 * seed + d) for d in (1, 2, 3))
    return [f"({plane})*({first})", f"({plane})*({second})", cubic]


def shared_leading_form(seed: int = 0) -> list[str]:
    """Four cubics, of which two agree in their highest terms: 27 of 81 paths diverge, whatever the start."""
    first, *others = dense(4, 3, seed)[:3]
    return [first, f"{first} + {dense(4, 2, seed + 1)[0]}", *others]


def kuramoto(n: int, seed: int = 0) -> list[str]:
    """Equilibria of n coupled oscillators: (2n - 2 choose n - 1) roots."""
    rng, sines, cosines = np.random.default_rng(seed), ["0"], ["1"]
    sines += [f"s{i}" for i in range(1, n)]
    cosines += [f"c{i}" for i in range(1, n)]
    couplings = rng.uniform(0.2, 0.8, (n, n))
    couplings += couplings.T
    pulls = (
        (
            f"{couplings[i, j]:.3f}*({sines[i]}*{cosines[j]} - {sines[j]}*{cosines[i]})"
            for j in range(n)
            if j != i
        )
        for i in range(1, n)
    )
    balances = [f"{' + '.join(pull)} = {rng.uniform(0.1, 1):.3f}" for pull in pulls]
    return [*balances, *(f"s{i}^2 + c{i}^2 = 1" for i in range(1, n))]
