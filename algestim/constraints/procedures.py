"""The incomplete U-statistic test, and the two comparators that share its machinery."""

import secrets
from typing import Any, TypedDict, Unpack

import numpy as np

from algestim.constraints.data import Table
from algestim.constraints.hypotheses.hypothesis import Hypothesis
from algestim.constraints.hypotheses.parameters import Column
from algestim.constraints.method import Method
from algestim.constraints.result import ConstraintTest
from algestim.constraints.statistic import tuples
from algestim.constraints.statistic.sample import Mean, prepare, rows_per_unit
from algestim.roots.options import whole_number
from algestim.runtime.work import Work
from algestim_bridges.errors import InputError

_MAX_DRAWS = 10_000_000
_MAX_BUDGET = 50_000_000
# With fewer of these, standard errors are so noisy that true hypotheses are rejected far above the level.
_FEWEST_UNITS, _UNITS_PER_DEGREE, _FEWEST_BLOCKS, _FEWEST_SUBSETS = 10, 5, 25, 50


class WorkOptions(TypedDict, total=False):
    """As wherever algestim computes: threads, an executor, a limit in seconds and a progress bar."""

    workers: int | None
    executor: Any
    timeout: float | None
    progress: bool | None


def incomplete_u_test(
    data: Any,
    hypothesis: Hypothesis,
    *,
    budget: int | None = None,
    draws: int = 1000,
    seed: int | None = 0,
    mean: Mean = "unknown",
    shuffle: bool = True,
    subsets: Any = None,
    **options: Unpack[WorkOptions],
) -> ConstraintTest:
    """Test all constraints at once, with a level that also holds at and near singular points.

    Args:
        data: independent rows, as a DataFrame or an array, whose columns are called x1, x2, ... For
            constraints of degree m there must be 5m rows, and at least 10. The order of a DataFrame's rows
            changes no result if their labels differ.
        hypothesis: from `polynomials`, `one_factor`, `two_factors` or `latent_tree`.
        budget: how many subsets of rows to use on average. More gives more power and less protection. The
            default is twice the rows. It must be from 50 (or that default, if less) to 50 million, and is
            capped at 70% of all subsets.
        draws: bootstrap draws, up to 10 million. The smallest possible p-value is 1 / (draws + 1).
        seed: fixes the shuffle, the subsets and the draws. None takes a fresh one, which the result records.
        mean: "zero" if the columns of covariances are known to have mean zero.
        shuffle: False keeps the rows' order, which is safe only if that order is random.
        subsets: lists of row numbers from 0, in place of random ones. With `mean="zero"` and `shuffle=False`
            they replay a published computation.
        **options: `workers`, `executor`, `timeout` and `progress`.

    Returns:
        A `ConstraintTest`.

    A polynomial of degree m has an unbiased kernel on m rows, which takes each factor from another row. The
    estimate is its mean over about N = `budget` subsets, with the variance m²·v_g/n + v_h/N. Here v_h is the
    kernel's variance, and v_g that of its Hájek projection. At a singular point v_g vanishes, but the second
    term keeps the estimate near normal. Time is linear in the rows, the constraints and the draws.

    These points differ from Sturma, Drton and Leung (arXiv:2208.11756), or from their R package TestGGM:

    - They assume mean zero. Here a hypothesis in covariances alone uses n − 1 Helmert contrasts, which are
      independent for Gaussian data and only uncorrelated otherwise. `moment(a*b)` is exact for any
      distribution, but counts as degree 2. So does `cov` beside other quantities.
    - TestGGM's defaults are 5,000 subsets, and 500 rows for the projection. Here the projection uses all
      rows.
    - A hypothesis of degree 1 has no singular points, and uses the plain mean of all rows.
    - Hypotheses from `polynomials` are corrected for skewness, except in a replay with `subsets`.

    >>> from algestim.constraints import one_factor, regular
    >>> data = regular(8)(np.random.default_rng(1), 500, 0.0)
    >>> incomplete_u_test(data, one_factor(8)).pvalue > 0.05
    True
    """
    with start_work(options) as work:
        return run(Method.INCOMPLETE, data, hypothesis, work, draws, seed, mean, shuffle, budget, subsets)


def plug_in_test(
    data: Any,
    hypothesis: Hypothesis,
    *,
    draws: int = 1000,
    seed: int | None = 0,
    mean: Mean = "unknown",
    shuffle: bool = True,
    **options: Unpack[WorkOptions],
) -> ConstraintTest:
    """A Wald-type test of the polynomials at the sample estimates: powerful, but off near singular points.

    The arguments and the result are those of `incomplete_u_test`. It leaves out the factor n/(n − 1) in
    covariances, and from degree 2 on it is not corrected for skewness.

    >>> from algestim.constraints import one_factor, regular
    >>> plug_in_test(regular(4)(np.random.default_rng(1), 200, 0.0), one_factor(4)).pvalue > 0.05
    True
    """
    with start_work(options) as work:
        return run(Method.PLUG_IN, data, hypothesis, work, draws, seed, mean, shuffle)


def independent_blocks_test(
    data: Any,
    hypothesis: Hypothesis,
    *,
    draws: int = 1000,
    seed: int | None = 0,
    mean: Mean = "unknown",
    shuffle: bool = True,
    **options: Unpack[WorkOptions],
) -> ConstraintTest:
    """The kernel's mean over disjoint groups of rows: valid at singular points too, but with little power.

    The arguments and the result are those of `incomplete_u_test`. A degree m of 2 or more needs 25m rows.

    >>> from algestim.constraints import one_factor, regular
    >>> independent_blocks_test(regular(4)(np.random.default_rng(1), 200, 0.0), one_factor(4)).pvalue > 0.05
    True
    """
    with start_work(options) as work:
        return run(Method.BLOCKS, data, hypothesis, work, draws, seed, mean, shuffle)


def start_work(options: WorkOptions) -> Work:
    known = WorkOptions.__annotations__
    if strangers := set(options).difference(known):
        raise InputError(f"Unknown option {min(strangers)!r}; the further options are {', '.join(known)}.")
    return Work(**options)


def _bounded(name: str, value: Any, least: int, most: int) -> int:
    if (number := whole_number(name, value, least)) > most:
        raise InputError(f"{name} must be at most {most:,}, which is the limit, not {number:,}.")
    return number


def resolve_seed(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else whole_number("seed", seed, 0)


def check_hypothesis(hypothesis: object) -> None:
    if not isinstance(hypothesis, Hypothesis):
        raise InputError(
            "hypothesis must come from one_factor, two_factors, latent_tree or, for your own constraints, "
            f"polynomials; it is a {type(hypothesis).__name__}."
        )


def run(
    method: Method,
    data: Any,
    hypothesis: Hypothesis,
    work: Work,
    draws: int,
    seed: int | None,
    mean: Mean,
    shuffle: bool = True,
    budget: int | None = None,
    subsets: Any = None,
) -> ConstraintTest:
    check_hypothesis(hypothesis)
    draws, seed = _bounded("draws", draws, 1, _MAX_DRAWS), resolve_seed(seed)
    # The key sets this stream apart from data simulated with the same seed.
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0, 0, 0)))
    table = Table(data)
    order, usual_budget = hypothesis.order, 2 * (table.rows // rows_per_unit(hypothesis))
    fewest = _fewest_units(method, order, is_replay=subsets is not None)
    sample = prepare(table, hypothesis, mean, rng if shuffle else None, fewest)
    units = sample.units
    if budget is not None:
        least = min(_FEWEST_SUBSETS, usual_budget) if subsets is None else 2
        budget = _bounded("budget", budget, least, _MAX_BUDGET)

    # numba loads slowly, so bad input is refused first.
    from algestim.constraints.statistic import bootstrap, skewness
    from algestim.constraints.statistic.sweep import Design

    if order == 1:
        # Linear constraints have no singular points: all three tests are the mean over all rows.
        design = Design(np.repeat(np.arange(units), 2).reshape(-1, 2), units, projection=False)
    elif method is Method.PLUG_IN:
        design = Design(None, np.inf, projection=True)
    elif method is Method.BLOCKS:
        design = Design(tuples.disjoint_blocks(units, order), units // order, projection=False)
    elif subsets is not None:
        chosen = tuples.given_subsets(subsets, units, order)
        design = Design(chosen, budget or len(chosen), projection=True)
    else:
        budget = tuples.capped_budget(budget or usual_budget, units, order)
        design = Design(tuples.random_subsets(rng, units, order, budget), budget, projection=True)

    whole = bootstrap.run(hypothesis, sample, design, draws, seed, work)
    columns = {column: table.names[table.position(column)] for column in hypothesis.columns}
    _check_variation(whole.statistics, hypothesis, columns)
    scores = np.where(hypothesis.is_equality, np.abs(whole.statistics), whole.statistics)
    # The ready hypotheses keep their level as they are, and a replay must give the published statistic.
    if hypothesis.texts and design.tuples is not None and subsets is None:
        scores = skewness.scores(whole.statistics, hypothesis, sample, design, work)
    return ConstraintTest(
        method=method,
        hypothesis=hypothesis,
        columns=columns,
        nobs=table.rows,
        seed=seed,
        budget=None if design.tuples is None else int(design.budget),
        subsets=0 if design.tuples is None else len(design.tuples),
        mean=mean,
        smallest_cell=sample.smallest_cell,
        estimates=whole.estimates * hypothesis.signs,
        bse=whole.errors,
        tvalues=whole.statistics * hypothesis.signs,
        scores=np.where(np.isnan(scores), -np.inf, scores),
        maxima=whole.maxima,
    )


def _fewest_units(method: Method, order: int, *, is_replay: bool) -> int:
    if order == 1:
        return _FEWEST_UNITS
    if is_replay:
        return 2 * order + 1
    return order * (_FEWEST_BLOCKS if method is Method.BLOCKS else _UNITS_PER_DEGREE)


def _check_variation(statistics: Any, hypothesis: Hypothesis, columns: dict[Column, str]) -> None:
    """A kernel that never varies has no standard error, so it can be no evidence against its constraint."""
    stuck = np.flatnonzero(np.isinf(statistics) | np.isnan(statistics).all())
    if len(stuck):
        raise InputError(
            f"The estimate of {hypothesis.labels(stuck[:1], columns)[0]!r} does not vary in these data "
            "beyond rounding error, so it cannot be tested. Look for an empty cell, a column that repeats "
            "another, or raw moments of a column far from zero."
        )
