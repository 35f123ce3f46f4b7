"""Tail probabilities from flint, since scipy.special takes longer to import than a small fit takes."""

import math

from flint import arb

from algestim.runtime.precision import working_bits

_BITS = 128


def chi_square_tail(df: float, statistic: float) -> float:
    """The chance that a χ² variable with `df` > 0 degrees of freedom exceeds `statistic`.

    >>> round(chi_square_tail(1, 3.841459), 6)
    0.05
    """
    if statistic <= 0 or statistic == math.inf:
        return float(statistic <= 0)
    with working_bits(_BITS):
        return float(arb(float(statistic) / 2).gamma_upper(arb(float(df) / 2), regularized=1))
