"""Normal models that restrict the covariance matrix alone."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from algestim.data.arrays import Floats, parameters
from algestim.data.covariance import Covariance
from algestim.inference.model import Model
from algestim.models.gaussian.likelihood import normal_loglik

if TYPE_CHECKING:
    pass


class CovarianceModel(Model):
    """The mean is the sample mean; a subclass says how the parameters give the covariance."""

    moments: Covariance

    @abstractmethod
    def sigma(self, params: Floats) -> Floats:
        """The covariance matrix."""

    def take(self, moments: Covariance) -> None:
        """Set all that depends on the data."""
        self.moments, self.nobs = moments, moments.n

    @property
    def size(self) -> int:
        return len(self.moments.S)

    def with_moments(self, moments: Covariance) -> Self:
        other = object.__new__(type(self))  # a shallow copy, in a third of the time of copy.copy
        other.__dict__.update(self.__dict__)
        other.take(moments)
        return other

    @classmethod
    def build_many(cls, datasets: Iterable[Any], settings: Mapping[str, Any]) -> Iterator[Self]:
        for _, run in groupby(Covariance.of_each(datasets), lambda moments: (len(moments.S), moments.labels)):
            (first,) = super().build_many([next(run)], settings)
            yield first
            yield from map(first.with_moments, run)  # noqa: B031

    def loglik(self, params: Any) -> float:
        return normal_loglik(self.sigma(parameters(params, self.names)), self.moments.S, self.nobs)

    def redraw(self, params: Floats, rng: np.random.Generator) -> Self:
        return self.with_moments(self.moments.redraw(self.sigma(params), rng))

    def data_key(self) -> tuple[Any, ...]:
        return self.moments.S, np.array(self.nobs)

    def on_data_of(self, other: CovarianceModel) -> Self:
        return self.with_moments(other.moments)
