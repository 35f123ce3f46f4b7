"""Mixed cells: the mixed volume of a system's supports, and the start points of a polyhedral homotopy."""

from algestim.homotopy.start.cells.binomials import binomial_roots
from algestim.homotopy.start.cells.enumeration import find_cells, mixed_cells
from algestim.homotopy.start.cells.estimate import log_mixed_volume
from algestim.homotopy.start.cells.subdivision import Subdivision, powers

__all__ = ["Subdivision", "binomial_roots", "find_cells", "log_mixed_volume", "mixed_cells", "powers"]
