"""The two models of Kobayashi and Wynn, and the potentials of common families."""

from typing import Any

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.algebra.expression import Expression, log, symbols, total
from algestim.algebra.text.reading import read_names
from algestim.data.arrays import numbers
from algestim.data.labels import by_name, is_frame, match_rows
from algestim.data.mistakes import check_no_total_row, check_observations
from algestim.efficient.family import ImplicitFamily, ParametricFamily, read_sizes
from algestim.runtime.extras import pandas
from algestim_bridges.errors import InputError


def poisson(means: Any) -> Expression:
    """The `dual_potential` of independent Poisson counts. `means` names their expectations.

    >>> from algestim.efficient import ParametricFamily
    >>> ParametricFamily("t", mean={"a": "t", "b": "2*t"}, dual_potential=poisson("a b")).fisher([1]).tolist()
    [[3.0]]
    """
    return total(mean * log(mean) - mean for mean in symbols(read_names(means, "means")))


def multinomial(probabilities: Any) -> Expression:
    """The `dual_potential` of a categorical variable. `probabilities` names all cells but the last.

    >>> from algestim.efficient import ParametricFamily
    >>> ParametricFamily("t", mean={"p": "t"}, dual_potential=multinomial("p")).fisher([0.5]).tolist()
    [[4.0]]
    """
    cells = symbols(read_names(probabilities, "probabilities"))
    return total(cell * log(cell) for cell in [*cells, 1 - total(cells)])


class PeriodicGaussian(ParametricFamily):
    """Four normal variables on a circle, with mean 0 and covariances 1, a and a² at distances 0, 1 and 2.

    The parameter `a` lies between −1 and 1. Besides the methods of `CurvedFamily`, it has `fit` for raw rows.

    >>> PeriodicGaussian().fisher([0.5]).round(3).tolist()
    [[10.667]]
    """

    title = "Periodic Gaussian model"
    usual_form = "algebraic"

    def __init__(self) -> None:
        super().__init__(
            "a",
            mean={"h1": -2, "h2": "-4*a", "h3": "-2*a^2"},
            # Minus half the logarithms of the covariance's eigenvalues.
            dual_potential="-2 - log(-(h1+h2+h3)/2)/2 - log(-(h1-h2+h3)/2)/2 - log((h3-h1)/2)",
            where="-1 < a < 1",
            normals=[["3*a^2 + 1", "4*a", 0], ["-a^2 - 1", 0, 2]],
            tangents=[[0, -1, "-a"]],
        )

    @staticmethod
    def statistic(observations: Any) -> Array:
        """The mean statistic of an (n, 4) table, or one for each table of a stack."""
        y = numbers(observations, "The sample")
        if y.ndim not in (2, 3) or y.shape[-1] != 4:
            raise InputError(f"The observations must be rows of 4 values, but their shape is {y.shape}.")
        if y.ndim == 2:
            check_observations(observations, y, "The sample")
            check_no_total_row(observations, "the sample")
        products = [(y * np.roll(y, lag, axis=-1)).sum(axis=-1).mean(axis=-1) for lag in range(3)]
        return np.asarray(np.stack(products, axis=-1) * [-0.5, -1, -0.5])

    def fit(self, observations: Any, **options: Any) -> Any:
        """`estimate` from an (n, 4) table of raw observations, or from several tables of any lengths."""
        if "n" in options:
            raise InputError("`fit` counts the observations itself. Leave out n, or use `estimate`.")
        if isinstance(observations, list | tuple) and numbers(observations[:1], "The sample").ndim == 3:
            statistics = [self.statistic(sample) for sample in observations]
            return self.estimate(statistics, n=list(map(len, observations)), **options)
        return self.estimate(self.statistic(observations), n=np.shape(observations)[-2], **options)


class LogMarginal(ImplicitFamily):
    """Poisson counts in a 2×3 table with the means n·h, read by rows.

    The constraints are h1·h3·h5² = h2²·h4·h6, and that each row of h adds up to ½. The coordinates are h1, h3
    and h5. Besides the methods of `CurvedFamily`, it has `fit` for a table of counts.

    The published systems are `equations("mle", form="score")` and `equations("second-order")`. On generic
    data they take 78 and 32 polyhedral paths, or 500 and 32 of total degree, and have 3 and 28 isolated roots
    with no zero. So reduction saves paths but adds roots. The default form for the MLE tracks 3 paths.

    >>> LogMarginal().coordinates
    ('h1', 'h3', 'h5')
    """

    title = "Log-marginal model"
    # The row totals fix v1 and v2. Each cell is then linear in v3, and the quartic terms of the first
    # constraint cancel.
    _ml_degree = 3

    def __init__(self) -> None:
        cells = "h1 h2 h3 h4 h5 h6"
        super().__init__(
            cells,
            ["h1*h3*h5^2 = h2^2*h4*h6", "h1 + h2 + h3 = h4 + h5 + h6", "h1 + h2 + h3 + h4 + h5 + h6 = 1"],
            dual_potential=poisson(cells),
            coordinates="h1 h3 h5",
            normals=[["h1", "h2", "h3", 0, 0, 0], [0, 0, 0, "h4", "h5", "h6"], [1, -2, 1, -1, 2, -1]],
        )

    def fit(self, counts: Any, *, n: Any = None, **options: Any) -> Any:
        """`estimate` from six counts, a 2×3 table, or a stack of either. `n` defaults to the total count."""
        counts, n = match_rows([counts, n], "counts and n") if is_frame(counts) else (counts, n)
        cells = numbers(by_name(counts, self.names, "The counts", any_labels=True), "The counts")
        if cells.shape[-2:] == (2, 3):
            cells = cells.reshape(*cells.shape[:-2], 6)
        if cells.ndim not in (1, 2) or cells.shape[-1] != 6:
            raise InputError(
                f"The counts must be a 2×3 table or 6 numbers, but their shape is {cells.shape}."
            )
        if cells.min() < 0 or not cells.sum(axis=-1).all():
            raise InputError("The counts must not be negative, nor all zero.")
        sizes = cells.sum(axis=-1) if n is None else read_sizes(n, cells.size // 6).reshape(cells.shape[:-1])
        means = cells / sizes[..., None]
        if hasattr(counts, "columns") and means.ndim == 2:
            means = pandas().DataFrame(means, counts.index)
        return self.estimate(means, n=sizes, **options)
