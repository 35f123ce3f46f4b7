"""Gaussian graphical models: the precision matrix is zero wherever the graph has no edge."""

from algestim.models.gaussian.graph.model import GaussianGraph

__all__ = ["GaussianGraph"]
