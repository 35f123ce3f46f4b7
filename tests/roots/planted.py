"""Systems with planted roots: products of known factors, in mixed unknowns and mixed equations."""

import itertools
from collections import Counter
from fractions import Fraction

import numpy as np

from algestim.algebra.atoms import UNIT
from algestim.algebra.expression import constant, symbol, symbols, total
from algestim.algebra.polynomial import expand, from_polynomial

KINDS = ("plain", "scales", "wide", "clusters", "multiple", "zeros", "nearly-real", "complex")


def _values(kind, rng):
    """The roots of one polynomial in one unknown, as pairs of real and imaginary part."""
    a, b, c = (Fraction(int(k), 7) for k in rng.choice([*range(-20, 0), *range(1, 21)], 3, replace=False))
    gap = Fraction(1, 10 ** int(rng.integers(4, 13)))
    choices = {
        "wide": [(a * gap, 0), (b, 0), (c / gap, 0)],
        "clusters": [(a, 0), (a + gap, 0), (b, 0)],
        "multiple": [(a, 0)] * int(rng.integers(2, 4)) + [(b, 0)],
        "zeros": [(0, 0), (a, 0)],
        "nearly-real": [(a, gap), (a, -gap), (b, 0)],
        "complex": [(a, b), (c, 0)],
    }
    return choices.get(kind, [(a, 0), (b, c), (b, -c)])


def planted(kind, seed):
    """Equations as text, their unknowns, and a Counter of exact roots by multiplicity."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n = int(rng.integers(2, 4))
    names = [f"x{i}" for i in range(n)]
    values = [_values(kind if i < 2 else "zeros", rng)[: 3 if i else 4] for i in range(n)]
    scales = [Fraction(10) ** int(k) for k in rng.integers(-12, 13, n) * (kind == "scales")]
    # A triangular change of unknowns with ones on the diagonal, so that it is undone exactly.
    mixing = np.tril(rng.integers(-2, 3, (n, n)), -1).tolist()
    xs = [x / scale for x, scale in zip(symbols(names), scales, strict=True)]
    equations = []
    for i in range(n):
        y, product = xs[i] + total(x * m for x, m in zip(xs, mixing[i], strict=True)), constant(1)
        for re, im in values[i]:
            product *= y - re - symbol(UNIT) * im
        # Adding multiples of earlier equations keeps the roots, and brings paths that diverge.
        equations.append(
            product + total(e * xs[rng.integers(n)] ** int(rng.integers(2)) for e in equations[:1])
        )
    roots = Counter()
    for ys in itertools.product(*values):
        root = []
        for y, row in zip(ys, mixing, strict=True):
            root.append(tuple(y[k] - sum(m * x[k] for m, x in zip(row, root, strict=False)) for k in (0, 1)))
        roots[tuple((re * s, im * s) for (re, im), s in zip(root, scales, strict=True))] += 1
    return [str(from_polynomial(expand(e, names), names)) for e in equations], names, roots


def check_planted(roots, expected):
    assert len(roots) == len(expected)
    assert not roots.positive_dimensional
    assert roots.completeness.name != "INCOMPLETE"
    unmatched = np.ones(len(roots), bool)
    for root, multiplicity in expected.items():
        point = np.array([complex(re, im) for re, im in root])
        real = not any(im for _, im in root)
        close = np.isclose(roots.points, point, rtol=1e-14 if multiplicity == 1 else 1e-12, atol=0).all(
            axis=1
        )
        (rows,) = np.nonzero(unmatched & close & (roots.is_real == real))
        assert len(rows), point
        assert roots.multiplicities[rows[0]] == multiplicity
        assert roots.certified[rows[0]] == (multiplicity == 1)
        unmatched[rows[0]] = False
