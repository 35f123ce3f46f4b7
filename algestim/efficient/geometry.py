"""Amari's geometry of a curved exponential family, from two derivatives of its embedding.

The same formulas serve exact functions and floats; floats carry a leading axis over points.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from algestim.algebra.evaluation import Array
from algestim.efficient.rational import inverse


def contract(indices: str, left: Array, right: Array) -> Array:
    """`einsum` of two arrays, over any leading axes."""
    spelled = "..." + indices.replace(",", ",...").replace("->", "->...")
    return np.asarray(np.einsum(spelled, left, right))


@dataclass(frozen=True)
class Jet:
    """The first (d, p) and second (d, p, p) derivatives of a map from the model's coordinates."""

    first: Array
    second: Array


@dataclass(frozen=True)
class Geometry:
    """`hessian` is that of the potential: Cov T if `in_natural`, and otherwise its inverse.

    `reported` is the jet of the values that an estimate reports.
    """

    mean: Jet
    natural: Jet
    reported: Jet
    hessian: Array
    in_natural: bool

    @cached_property
    def statistic_covariance(self) -> Array:
        return self.hessian if self.in_natural else inverse(self.hessian)

    @cached_property
    def fisher(self) -> Array:
        return contract("ia,ib->ab", self.natural.first, self.mean.first)

    @cached_property
    def inverse_fisher(self) -> Array:
        return inverse(self.fisher)

    @cached_property
    def m_connection(self) -> Array:
        return contract("iab,ic->abc", self.mean.second, self.natural.first)

    @cached_property
    def e_connection(self) -> Array:
        return contract("iab,ic->abc", self.natural.second, self.mean.first)

    def connection(self, alpha: Any) -> Array:
        return np.asarray(self.e_connection * ((1 + alpha) / 2) + self.m_connection * ((1 - alpha) / 2))

    @cached_property
    def m_embedding(self) -> Array:
        return self._normal_part(self.mean, self.m_connection)

    @cached_property
    def e_embedding(self) -> Array:
        return self._normal_part(self.natural, self.e_connection)

    @property
    def m_curvature(self) -> Array:
        metric = inverse(self.hessian) if self.in_natural else self.hessian
        return contract("ab,ab->", self._square(self.m_embedding, metric), self.inverse_fisher)

    @property
    def e_curvature(self) -> Array:
        return contract(
            "ab,ab->", self._square(self.e_embedding, self.statistic_covariance), self.inverse_fisher
        )

    @property
    def coordinate_bias(self) -> Array:
        drift = contract("abc,ab->c", self.m_connection, self.inverse_fisher)
        return contract("ac,c->a", self.inverse_fisher, drift) / -2

    @property
    def bias(self) -> Array:
        bend = contract("iab,ab->i", self.reported.second, self.inverse_fisher) / 2
        return np.asarray(contract("ia,a->i", self.reported.first, self.coordinate_bias) + bend)

    @property
    def covariance(self) -> Array:
        return self._raised(self.reported.first, self.inverse_fisher)

    @property
    def second_order_covariance(self) -> Array:
        """The 1/N² term in the covariance of the corrected coordinates (Amari 1985, chapter 5)."""
        lifted = contract("abc,bd->adc", self.m_connection, self.inverse_fisher)
        lowered = contract("abc,bad->cd", lifted, lifted) / 2
        return self._raised(
            self.inverse_fisher, lowered + self._square(self.e_embedding, self.statistic_covariance)
        )

    def observed_information(self, residual: Array) -> Array:
        """Minus the Hessian of the mean log-likelihood, given the data less the model's mean."""
        return np.asarray(self.fisher - contract("iab,i->ab", self.natural.second, residual))

    def _normal_part(self, jet: Jet, connection: Array) -> Array:
        along = contract("abc,cd->abd", connection, self.inverse_fisher)
        return np.asarray(jet.second - contract("id,abd->iab", jet.first, along))

    def _square(self, embedding: Array, metric: Array) -> Array:
        lowered = contract("ij,jab->iab", metric, embedding)
        return contract("iac,ibc->ab", embedding, contract("ibd,dc->ibc", lowered, self.inverse_fisher))

    @staticmethod
    def _raised(slopes: Array, matrix: Array) -> Array:
        return contract("ib,jb->ij", contract("ia,ab->ib", slopes, matrix), slopes)
