"""Tables of several limbs, against flint."""

import numpy as np
import pytest
from flint import acb, fmpq

from algestim.kernels.precision import DOUBLE_DOUBLE, OCTO_DOUBLE, QUAD_DOUBLE, Precision, distance, mean

EXACT = Precision(800)
pytestmark = pytest.mark.parametrize("precision", [DOUBLE_DOUBLE, QUAD_DOUBLE, OCTO_DOUBLE])


@pytest.mark.parametrize("count", [1, 3, 28, 256])
def test_a_mean_keeps_all_digits(precision, count):
    rng = np.random.default_rng(count)
    table = precision.exact(
        [(fmpq(a, 997), fmpq(b, 991)) for a, b in rng.integers(-999, 999, (count, 2)).tolist()]
    )
    with EXACT.active():
        error = EXACT.adopt(mean(table))[0] - EXACT.adopt(table).sum() / count
        assert abs(error) < 10 ** (1 - precision.digits)


def test_a_distance_does_not_depend_on_how_the_limbs_share_a_number(precision):
    gap = 10 ** (4 - int(precision.digits))
    with EXACT.active():  # the first two lie on either side of a tie between two doubles
        tie = 1 + acb(2) ** -53
        values = np.array([[tie + gap], [tie - gap], [acb(1) / 3 + gap], [acb(1) / 3 - gap]], object)
    table = precision.adopt(values)
    np.testing.assert_allclose(distance(table[0::2], table[1::2]), 2 * gap, rtol=1e-2)
