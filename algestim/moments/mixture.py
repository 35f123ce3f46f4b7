"""Pearson's method of moments for a mixture of two to four normals."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np
from flint import fmpq

from algestim.algebra.evaluation import Array, inverses
from algestim.algebra.numbers.rationals import rational, to_float
from algestim.algebra.system import System
from algestim.data.arrays import parts, positive, vector
from algestim.data.labels import is_pandas, match_rows
from algestim.moments.mixture_fit import MixtureFit, log_density
from algestim.moments.mixture_system import (
    Standardised,
    convolve,
    matched_moments,
    mixture_system,
    normal_moments,
    solver,
    ungrouping,
    unpack,
)
from algestim.moments.result import Ranking
from algestim.roots.options import work_of
from algestim.runtime.deadline import checked
from algestim_bridges.errors import InputError

if TYPE_CHECKING:
    from algestim.roots.options import SolverOptions
    from algestim.roots.result import Roots

_RANKING_MOMENTS = 2  # for symmetric data, the odd one of them says nothing
_SAME_MOMENT = 1e-12  # relative to the size of its terms
_UNCERTIFIED_ERROR = 1e-7  # of a root with no certificate, in the standardised unit


class GaussianMixture:
    """Every mixture of normals that shares its first 5, 8 or 11 moments with the data.

    Args:
        x: the observations.
        components: 2, 3 or 4.
        counts: how often each value of `x` occurs.
        bin_width: applies Sheppard's correction, for values that are the midpoints of classes.

    `fit()` returns a `MixtureFit`. Exactly symmetric data lose solutions to infinity, which takes far longer
    to establish for three components.

    >>> fit = GaussianMixture([0, 1, 2, 7, 9, 11], counts=[2, 5, 2, 1, 4, 1]).fit()
    >>> fit.params[["mean1", "mean2"]].round().tolist()
    [1.0, 9.0]
    """

    def __init__(self, x: Any, components: int = 2, counts: Any = None, *, bin_width: Any = None) -> None:
        self._set_components(components)
        x, counts = match_rows([x, counts], "x and counts")
        values = vector(x, "x")
        weights = np.ones(len(values)) if counts is None else vector(counts, "counts")
        if len(weights) != len(values):
            raise InputError(f"There are {len(values)} values of x but {len(weights)} counts.")
        if weights.min() < 0 or not weights.any():
            raise InputError("The counts must not be negative, nor all zero.")
        self._sample: tuple[Array, Array] | None = values[weights > 0], weights[weights > 0]
        if not np.ptp(self._sample[0]):
            raise InputError("All values of x are equal, so there is no mixture to find. Check the column.")
        self.nobs = float(weights.sum())
        self._bin_width = width = 0.0 if bin_width is None else positive(bin_width, "bin_width", or_zero=True)
        if width and self._standard.variance <= 0:
            raise InputError(f"Classes of bin_width {width:g} account for all the variance of x. Check it.")

    def _set_components(self, components: int) -> None:
        if not isinstance(components, int | np.integer) or components not in (2, 3, 4):
            raise InputError(f"components must be 2, 3 or 4, not {components!r}.")
        self.components = int(components)
        self._order = matched_moments(self.components)
        self.names = tuple(f"{stem}{j + 1}" for j in range(components) for stem in ("weight", "mean", "sd"))

    @classmethod
    def from_moments(cls, moments: Any, components: int = 2) -> Self:
        """From raw moments E x, E x², ...; fractions stay exact. Further ones rank the candidates."""
        mixture = cls.__new__(cls)
        mixture._set_components(components)
        if is_pandas(moments) and moments.index.dtype.kind in "iu":
            moments = moments.sort_index()
        given = vector(moments, "moments", may_round=True)
        if len(given) < mixture._order:
            raise InputError(
                f"{components} components need {mixture._order} moments; {len(given)} were given."
            )
        mixture._sample, mixture.nobs = None, math.nan
        exact = np.asarray(moments, object).ravel()[: mixture._order + _RANKING_MOMENTS]
        mixture._moments = [fmpq(1), *map(rational, exact)]
        if mixture._standard.variance <= 0:
            raise InputError(
                "These moments give no positive variance. They must be raw moments, from E x on."
            )
        return mixture

    def __repr__(self) -> str:
        return f"<Mixture of {self.components} normals>"

    @cached_property
    def _sample_moments(self) -> tuple[float, float, Array]:
        """A centre, a scale, and the moments of the data in those terms, as far as standard errors need."""
        assert self._sample is not None
        values, counts = self._sample
        share = counts / counts.sum()
        centre = float(share @ values)
        # A power of two divides exactly.
        scale = 2.0 ** math.frexp(abs(values - centre).max())[1]
        scaled, term, moments = (values - centre) / scale, share, [1.0]
        for _ in checked(range(2 * self._order)):
            term = term * scaled
            moments.append(term.sum())
        return centre, scale, np.array(moments)

    @cached_property
    def _moments(self) -> list[fmpq]:
        """Exact raw moments from 0 to the last that ranks."""
        centre, scale, moments = self._sample_moments
        order, unit = self._order + _RANKING_MOMENTS, fmpq(*scale.as_integer_ratio())
        about_centre = [rational(moments[r]) * unit**r for r in range(order + 1)]
        ungrouped = convolve(about_centre, ungrouping(rational(self._bin_width), order))
        return convolve(ungrouped, normal_moments(fmpq(*centre.as_integer_ratio()), 0, order))

    @cached_property
    def _standard(self) -> Standardised:
        return Standardised.of(self._moments, self.components, is_rounded=self._sample is not None)

    def equations(self) -> System:
        """The moment equations in weights, means and variances."""
        return mixture_system(self.components, ("weight", "mean", "variance"), self._standard.raw)

    def solve(self, **options: Unpack[SolverOptions]) -> Roots:
        """All complex solutions in every labelling, in standardised unknowns: see `Standardised`."""
        with work_of(options):
            return solver(self.components).roots(self._standard.hermite, options)

    def fit(self, **options: Unpack[SolverOptions]) -> MixtureFit:
        """Find every mixture with the data's moments, as a `MixtureFit`. It takes the solver options."""

        with work_of(options):
            for fewer in range(2, self.components):
                if self._sample is None and self._suffice(fewer, options):
                    none = np.empty((0, len(self.names)))
                    failure = (
                        f"Fewer than {self.components} normals have these moments, so {self.components} are "
                        f"not identified. Use components={fewer}."
                    )
                    return replace(self._result(none, none, None), failure=failure)
            roots = self.solve(**options)
            return self._result(
                roots.points[roots.is_real].real, roots.radii[roots.is_real], partial(copy.copy, roots)
            )

    def _suffice(self, fewer: int, options: SolverOptions) -> bool:
        """Whether so few components match all the moments. The solutions for more then fill surfaces."""
        standard, first = self._standard, matched_moments(fewer) + 1
        if not any(standard.hermite[3:]):
            return True
        roots = solver(fewer).roots(standard.hermite[:first], options)
        weights, offsets, excesses = np.moveaxis(unpack(roots.points[roots.is_real].real), 1, 0)
        fitted, sizes = (
            (weights * np.array(normal_moments(*pair, self._order)[first:])).sum(axis=2).T
            for pair in ((offsets, excesses), (abs(offsets), abs(excesses)))
        )
        matched = abs(fitted - [to_float(h) for h in standard.hermite[first:]]) <= _SAME_MOMENT * sizes
        is_mixture = (weights > 0) & (excesses > standard.excess_floor)
        return bool((matched.all(axis=1) & is_mixture.all(axis=1)).any())

    @classmethod
    def fit_many(
        cls, datasets: Iterable[Any], components: int = 2, **options: Unpack[SolverOptions]
    ) -> list[MixtureFit]:
        """A fit for each data set, which is a sample or a `GaussianMixture`. Samples are solved together."""
        with work_of(options):
            members, labels = parts(datasets, "datasets")
            mixtures = []
            for name, x in zip(map(repr, labels or range(len(members))), checked(members), strict=True):
                try:
                    mixtures.append(x if isinstance(x, GaussianMixture) else cls(x, components))
                except InputError as error:
                    raise InputError(f"Data set {name}: {error}") from error
            if any(mixture.components != components for mixture in mixtures):
                raise InputError(f"Some mixtures do not have {components} components. Pass their number.")
            samples = [mixture for mixture in mixtures if mixture._sample is not None]
            together = iter(cls._fit_samples(samples, components, options))
            # Given moments are exact, and a batch would round them.
            return [m.fit(**options) if m._sample is None else next(together) for m in mixtures]

    @staticmethod
    def _fit_samples(
        mixtures: list[GaussianMixture], components: int, options: SolverOptions
    ) -> list[MixtureFit]:
        if len(mixtures) < 2:
            return [mixture.fit(**options) for mixture in mixtures]
        rows = np.array([[to_float(h) for h in each._standard.hermite] for each in checked(mixtures)])
        real = solver(components).real_roots(rows, options)
        order = np.argsort(real.owner, kind="stable")
        owned = np.split(order, np.searchsorted(real.owner[order], np.arange(1, len(mixtures))))
        return [
            mixture._result(real.points[own], real.radii[own], partial(real.roots_of, number))
            for number, (mixture, own) in enumerate(zip(checked(mixtures), owned, strict=True))
        ]

    def _admissible(self, points: Array, radii: Array) -> Array:
        """One labelling of each solution with surely positive weights and variances, standardised."""
        weights, offsets, excesses = np.moveaxis(unpack(points), 1, 0)
        errors = unpack(np.where(np.isfinite(radii), radii + 4 * np.spacing(abs(points)), _UNCERTIFIED_ERROR))
        variances = excesses - self._standard.excess_floor
        is_mixture = (weights > errors[:, 0]) & (variances > errors[:, 2])
        # Means that the error bounds cannot part are put in the order of their variances.
        blur = 2 * errors[:, 1].max(axis=1, keepdims=True)
        rise = np.diff(offsets)
        ascending = np.where(abs(rise) > blur, rise > 0, np.diff(variances) > 0)
        solutions = np.stack([weights, offsets, variances], axis=1)
        return solutions.compress(is_mixture.all(axis=1) & ascending.all(axis=1), axis=0)

    def _result(self, points: Array, radii: Array, roots: Callable[[], Roots] | None) -> MixtureFit:
        standard, unit = self._standard, to_float(self._standard.unit)
        solutions = self._admissible(points, radii)
        weights, offsets, variances = np.moveaxis(solutions, 1, 0)
        columns = [weights, to_float(standard.mean) + unit * offsets, unit * np.sqrt(variances)]
        table = np.stack(columns, axis=2).reshape(len(solutions), len(self.names))
        ranking = self._ranking(table, solutions)
        order, loglik = ranking.order, np.full(len(table), np.nan)
        if self._sample is not None:
            loglik[:] = [self._sample[1] @ log_density(row, self._sample[0]) for row in checked(table[order])]
        failure = (
            f"No isolated solution is a mixture of {self.components} normals with the first {self._order} "
            "moments of the data. That is common when components overlap or the sample is small; "
            "components with equal means may not be identified at all."
        )
        return MixtureFit(
            f"Mixture of {self.components} normals by moments",
            self.names,
            self.nobs,
            table[order],
            self._covariances(solutions[order]),
            ranking.evidence | {"loglik": loglik},
            ranking.decisive,
            failure,
            roots,
            sample=self._sample,
        )

    def _ranking(self, table: Array, solutions: Array) -> Ranking:
        """In standard deviations, since a ninth power of the data's unit can leave the range of floats."""
        standard, first = self._standard, self._order + 1
        weights, offsets, variances = np.moveaxis(solutions, 1, 0)
        ratio = to_float(standard.unit**2 / standard.variance)

        def moments(means: Array) -> Array:
            each = normal_moments(means * ratio**0.5, variances * ratio, self._order + _RANKING_MOMENTS)
            return np.asarray((weights * np.array(each[first:])).sum(axis=2).T)

        observed = [
            to_float(moment / standard.unit**power) * ratio ** (power / 2)
            for power, moment in enumerate(standard.central[first:], first)
        ]
        return Ranking.of(table, moments(offsets), moments(abs(offsets)), np.array(observed))

    def _covariances(self, solutions: Array) -> Array:
        """The sandwich, with the sample's covariance of the powers, carried to weights, means and sds."""
        size, order = len(self.names), self._order
        if self._sample is None or not len(solutions):
            return np.full((len(solutions), size, size), np.nan)
        unit, (_, scale, moments) = to_float(self._standard.unit), self._sample_moments
        # Power 0 has no variance; its equation keeps the sum of the weights at one.
        powers = np.arange(order + 1)
        moments = moments * (scale / unit) ** np.arange(len(moments))
        spread = moments[powers[:, None] + powers] - np.outer(moments[powers], moments[powers])
        kernel = [to_float(term) for term in ungrouping(rational(self._bin_width / unit), order)]
        ungroup = np.array(convolve(list(np.eye(order + 1)), kernel))
        weights, offsets, variances = np.moveaxis(solutions, 1, 0)
        raw = np.stack(normal_moments(offsets, variances, order), axis=1)
        by_mean = powers[:, None] * np.roll(raw, 1, axis=1)
        by_sd = powers[:, None] * np.roll(by_mean, 1, axis=1) * np.sqrt(variances)[:, None]
        slopes = np.stack([raw, weights[:, None] * by_mean, weights[:, None] * by_sd], axis=3)
        influence = inverses(slopes.reshape(len(solutions), size, size)) @ ungroup
        influence *= np.tile([1, unit, unit], self.components)[:, None]
        return np.asarray(influence @ spread @ influence.swapaxes(1, 2) / self.nobs)
