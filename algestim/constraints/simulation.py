"""Size and power of the tests, by simulation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from algestim.constraints import procedures
from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.likelihood_ratio import likelihood_ratio_test
from algestim.constraints.method import Method
from algestim.constraints.procedures import WorkOptions
from algestim.constraints.statistic.sample import Mean
from algestim.constraints.statistic.threads import blas_threads
from algestim.inference.wald import check_alpha
from algestim.roots.options import whole_number
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Setup = Callable[[np.random.Generator, int, float], Any]  # (generator, rows, effect) -> data


def regular(variables: int) -> Setup:
    """A set-up for `simulate`: one factor on this many `variables`, with all loadings and unique variances 1.

    In each ready set-up, an effect h adds h / √n to the last 2×2 block of the covariance matrix.

    >>> regular(4)(np.random.default_rng(0), 100, 0.0).shape
    (100, 4)
    """
    return partial(_factor_data, np.ones(whole_number("variables", variables, 2)), 0.0, 1.0)


def near_singular(variables: int) -> Setup:
    """A set-up for `simulate`: one factor on this many `variables`, near a singular point.

    Two loadings are 10, and the others are drawn afresh with standard deviation 0.2. The unique variances are
    1/3.

    >>> near_singular(4)(np.random.default_rng(0), 100, 0.0).shape
    (100, 4)
    """
    is_large = np.arange(whole_number("variables", variables, 2)) < 2
    return partial(_factor_data, 10.0 * is_large, 0.2 * ~is_large, 1 / 3)


def singular(variables: int) -> Setup:
    """A set-up for `simulate`: independent `variables`, at which every tetrad's gradient vanishes.

    >>> singular(4)(np.random.default_rng(0), 100, 0.0).shape
    (100, 4)
    """
    return partial(_factor_data, np.zeros(whole_number("variables", variables, 2)), 0.0, 1.0)


def _factor_data(
    centre: NDArray[Any], spread: Any, unique: float, rng: np.random.Generator, n: int, effect: float = 0.0
) -> NDArray[np.float64]:
    if not 0 <= effect < np.inf:
        raise InputError(f"The ready set-ups take finite effects of at least 0, not {effect}.")
    loadings = centre + spread * rng.standard_normal(len(centre))
    data = rng.standard_normal((n, 1)) * loadings + np.sqrt(unique) * rng.standard_normal((n, len(centre)))
    data[:, -2:] += np.sqrt(effect / np.sqrt(n)) * rng.standard_normal((n, 1))
    return np.asarray(data, np.float64)


@dataclass(frozen=True, eq=False)
class Simulation:
    """`pvalues` has the shape (effects, methods, replications)."""

    effects: tuple[float, ...]
    methods: tuple[Method, ...]
    n: int
    seed: int
    pvalues: NDArray[np.float64]

    def rejection_rates(self, alpha: float = 0.05) -> "pd.DataFrame":
        """One row for each effect and one column for each method."""
        import pandas as pd

        check_alpha(alpha)
        names = [method.value for method in self.methods]
        return pd.DataFrame(
            (self.pvalues <= alpha).mean(axis=2), pd.Index(self.effects, name="effect"), names
        )

    def plot_size(self, *, ax: Any = None) -> Any:
        """Rejection rate against level, at the first effect. Like the other plots, it returns the figure."""
        from algestim.constraints.plots import plot_size

        return plot_size(self.methods, self.pvalues[0], ax)

    def plot_power(self, alpha: float = 0.05, *, ax: Any = None) -> Any:
        """Rejection rate against effect, with bars of two standard errors."""
        from algestim.constraints.plots import plot_power

        check_alpha(alpha)
        return plot_power(self.methods, self.effects, self.pvalues, alpha, ax)

    def plot_pvalues(self, *, ax: Any = None) -> Any:
        """A histogram of each method's p-values, at the first effect."""
        from algestim.constraints.plots import plot_pvalues

        return plot_pvalues(self.methods, self.pvalues[0], ax)


def simulate(
    setup: Setup,
    hypothesis: Hypothesis,
    *,
    n: int = 500,
    effects: Iterable[float] = (0.0,),
    methods: Iterable[str | Method] = ("incomplete", "blocks", "plug-in"),
    replications: int = 200,
    budget: int | None = None,
    draws: int = 1000,
    mean: Mean = "unknown",
    seed: int | None = 0,
    **options: Unpack[WorkOptions],
) -> Simulation:
    """Estimate the size and power of the tests, by running them all on the same simulated data sets.

    Args:
        setup: a function `(generator, n, effect)` that returns data, such as `regular(6)`.
        hypothesis: what is tested.
        n: the rows of each data set.
        effects: the values passed to `setup`; 0 should make the hypothesis true.
        methods: any of "incomplete", "blocks", "plug-in" and "likelihood-ratio".
        replications: the data sets for each effect.
        **options: `workers`, `executor`, `timeout` and `progress`; the result depends on none of them. The
            other arguments are those of `incomplete_u_test`.

    Returns:
        A `Simulation`.

    >>> from algestim.constraints import one_factor
    >>> simulate(regular(4), one_factor(4), n=200, replications=2, workers=1).pvalues.shape
    (1, 3, 2)
    """
    procedures.check_hypothesis(hypothesis)
    makers: tuple[object, ...] = (regular, near_singular, singular)
    if not callable(setup) or setup in makers:
        raise InputError("setup must be a function (generator, n, effect) -> data, such as regular(15).")
    try:
        chosen = tuple(map(Method, [methods] if isinstance(methods, str | Method) else methods))
    except (TypeError, ValueError) as error:
        raise InputError(f"methods must be among {', '.join(m.value for m in Method)}: {error}.") from error
    if Method.LIKELIHOOD_RATIO in chosen and hypothesis.name != "one factor":
        raise InputError("The likelihood ratio is available for one_factor only. Leave it out of methods.")
    try:
        sizes = tuple(map(float, [effects] if isinstance(effects, str) else effects))
    except (TypeError, ValueError) as error:
        raise InputError(f"effects must be a list of numbers, not {effects!r}.") from error
    if not (chosen and sizes):
        raise InputError("Give at least one method and one effect.")
    n, replications = whole_number("n", n, 1), whole_number("replications", replications, 1)
    seed = procedures.resolve_seed(seed)
    replicate = partial(_replicate, setup, hypothesis, chosen, n, budget, draws, mean, seed)
    jobs = ((effect, index) for effect in sizes for index in range(replications))
    with procedures.start_work(options) as work, blas_threads(1):
        rows = list(work.map(replicate, jobs, total=len(sizes) * replications, label="Simulating"))
    pvalues = np.reshape(rows, (len(sizes), replications, len(chosen))).transpose(0, 2, 1)
    return Simulation(sizes, chosen, n, seed, pvalues)


def _replicate(
    setup: Setup,
    hypothesis: Hypothesis,
    methods: tuple[Method, ...],
    n: int,
    budget: int | None,
    draws: int,
    mean: Mean,
    seed: int,
    effect: float,
    index: int,
) -> list[float]:
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
    test_seed = int(rng.integers(2**63))
    data = setup(rng, n, effect)
    pvalues = []
    for method in methods:
        if method is Method.LIKELIHOOD_RATIO:
            pvalues.append(likelihood_ratio_test(data, hypothesis, mean=mean).pvalue)
        else:
            with Work(workers=1, progress=False) as work:
                result = procedures.run(method, data, hypothesis, work, draws, test_seed, mean, budget=budget)
            pvalues.append(result.pvalue)
    return pvalues
