import math

import pytest
from scipy.special import chdtrc

from algestim.inference.tails import chi_square_tail


@pytest.mark.parametrize("df", [1, 2, 7, 90, 333, 1001, 10**4, 10**5, 10**6])
def test_chi_square_tail_is_scipys(df):
    near = [df + z * math.sqrt(2 * df) for z in (-30, -3, -0.5, 0, 1, 5, 12, 30, 1000)]
    for statistic in [0, 1e-300, df / 2, 2 * df, 1e300, math.inf, math.nan, *(max(x, 0) for x in near)]:
        expected = pytest.approx(chdtrc(df, statistic), rel=1e-9, abs=1e-300, nan_ok=True)
        assert chi_square_tail(df, statistic) == expected
