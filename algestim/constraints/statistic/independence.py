"""The variance that an estimate of the association of two columns would have if they were independent.

The sample's own variance collapses when a rare combination of values fails to occur, and so makes an ordinary
shortfall look decisive. The two margins still show how often to expect that combination.
"""

import numpy as np

from algestim.constraints.kernels.tiles import Array
from algestim.constraints.statistic.sample import ANY_COLUMN, NO_COLUMN
from algestim.constraints.statistic.sweep import Polynomials
from algestim.runtime.deadline import checked

_ROUNDING = 1e-10  # relative to a polynomial's terms


def variances_under_independence(base: Array, polynomials: Polynomials) -> Array:
    """Of each polynomial's plug-in estimate; zero unless it measures the association of two columns.

    It does so if it has a joint moment of the two, and all its terms but the constant cancel at independence.
    """
    starts, factors, rows = polynomials.program.starts, polynomials.program.factors, base[:-1]
    sources = polynomials.sources[polynomials.products]
    users = [set(own.tolist()) - {NO_COLUMN} for own in sources]
    variances = np.zeros(len(starts) - 1)
    for j in checked(range(len(variances))):
        terms = slice(starts[j], starts[j + 1])
        used, places = np.unique(factors[terms], return_inverse=True)
        columns = set().union(*(users[a] for a in used))
        if len(columns) != 2 or columns not in (users[a] for a in used) or ANY_COLUMN in columns:
            continue
        # Each parameter's estimator is a function of the first column times one of the second.
        halves = [
            rows[:, polynomials.products[used] * (sources[used] == column)].prod(axis=2) for column in columns
        ]
        means = np.prod([half.mean(axis=0) for half in halves], axis=0)
        if polynomials.are_covariances:
            means *= [len(users[a]) < 2 for a in used]
        values, coefficients = means[places], polynomials.coefficients[terms]
        is_constant = np.array([not users[a] for a in used])[places].all(axis=1)
        if (
            abs((coefficients * values.prod(axis=1))[~is_constant].sum())
            > _ROUNDING * np.abs(coefficients[~is_constant]).sum()
        ):
            continue
        gradient = np.zeros(len(used))
        for slot in range(places.shape[1]):
            np.add.at(gradient, places[:, slot], coefficients * np.delete(values, slot, axis=1).prod(axis=1))
        products = np.prod([half.T @ half / len(rows) for half in halves], axis=0)
        variances[j] = gradient @ (products - np.outer(means, means)) @ gradient / len(rows)
    return variances
