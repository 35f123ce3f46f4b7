"""Published ML degrees and distance degrees, with their times: python -m benchmarks.degrees"""

import itertools
import math
import sys
import time
from functools import partial

import sympy

import algestim as ae
from tests.roots.test_degrees import COINS, grassmannian, minors


def claw() -> list[sympy.Expr]:
    """The five kinds of site pattern of the Jukes–Cantor model on a tree with three leaves."""
    rates = sympy.symbols("a b c")
    kinds = {(0, 0, 0): 1, (0, 0, 1): 3, (0, 1, 0): 3, (1, 0, 0): 3, (0, 1, 2): 6}
    return [
        times
        * sum(
            math.prod(1 - 3 * r if leaf == root else r for leaf, r in zip(kind, rates, strict=True))
            for root in range(4)
        )
        for kind, times in kinds.items()
    ]


def four_cycle() -> list[str]:
    return [
        "*".join(
            [
                "1",
                *(f"a{i}" for i in range(4) if cell[i]),
                *(f"b{i}" for i in range(4) if cell[i] and cell[i - 1]),
            ]
        )
        for cell in itertools.product((0, 1), repeat=4)
    ]


def main() -> int:
    ml = ae.ml_degree
    cases = [
        ("Grassmannian G(2, 5), by 5 quadrics", 22, partial(ml, grassmannian(5))),
        ("Mixture of two coins, four tosses, as an image", 12, partial(ml, image=COINS)),
        ("Jukes–Cantor claw, as an image", 23, partial(ml, image=claw())),
        ("Binary 4-cycle, as an image", 13, partial(ml, image=four_cycle())),
        ("3×4 tables of rank 2", 26, partial(ml, minors(3, 4, 3))),
        ("Symmetric 4×4 tables of rank 2", 37, partial(ml, minors(4, 4, 3, symmetric=True))),
        ("Symmetric 5×5 tables of rank 2", 270, partial(ml, minors(5, 5, 3, symmetric=True))),
        ("Distance to 4×4 matrices of rank 1", 4, partial(ae.ed_degree, minors(4, 4, 2))),
    ]
    ae.ed_degree("y = x^2")  # loads the kernels
    wrong = 0
    for name, expected, count in cases:
        start, degree = time.process_time(), count(workers=1)
        wrong += degree != expected
        print(
            f"| {name} | {degree} | {time.process_time() - start:.2f} |"
            + f" NOT {expected}" * (degree != expected)
        )
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
