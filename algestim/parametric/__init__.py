"""Parametric inference: every explanation of the data that is best for some weights, found exactly."""

from algestim.parametric import semirings
from algestim.parametric.alignment import Aligned, Alignment
from algestim.parametric.circuit import Circuit, Explanation, Member
from algestim.parametric.markov import HiddenMarkov
from algestim.parametric.nodes import Node, variables
from algestim.parametric.polytopes.cone import Cone
from algestim.parametric.polytopes.oracles import convex_hull, newton_polytope
from algestim.parametric.polytopes.polytope import Polytope, Winner
from algestim.parametric.program import Semiring

__all__ = [
    "Aligned",
    "Alignment",
    "Circuit",
    "Cone",
    "Explanation",
    "HiddenMarkov",
    "Member",
    "Node",
    "Polytope",
    "Semiring",
    "Winner",
    "convex_hull",
    "newton_polytope",
    "semirings",
    "variables",
]
