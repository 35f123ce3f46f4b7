"""A family that would take too long to solve from scratch."""

import math
from pathlib import Path

import numpy as np

from algestim.homotopy.parameter import trace
from algestim.homotopy.parameter.monodromy import Monodromy
from algestim.homotopy.parameter.routes import StartSolutions, random_values
from algestim.roots.family import cache
from algestim.roots.family.family import Family
from algestim.roots.family.form import has_trace_test
from algestim.roots.family.generic import Generic, bounds_for
from algestim.roots.family.loops import STALLED, TRACE_PATHS, TRACE_TEST
from algestim.roots.options import Settings
from algestim.roots.result import Completeness
from algestim.runtime.work import Work


class StallingFamily(Family):
    """Unless a trace test passes, monodromy ends when new nodes bring no root: its roots are INCOMPLETE."""

    def _solve_and_save(self, path: Path, settings: Settings, work: Work) -> Generic:
        if not settings.native or settings.start != "auto":
            return super()._solve_and_save(path, settings, work)
        # In a file of its own, since a plain `Family` would go on to solve from scratch.
        stalled = path.with_stem(f"{path.stem}-stalled")
        if known := cache.load(stalled, self._routes, self._bound, work):
            return known
        generic = self._by_monodromy(work)
        cache.save(path if generic.completeness is not Completeness.INCOMPLETE else stalled, generic)
        return generic

    def _by_monodromy(self, work: Work) -> Generic:
        rng = np.random.default_rng(self._own.seed)
        values = random_values(rng, len(self.parameters))
        monodromy = Monodromy(self._routes, values, rng, work, self._symmetries)
        monodromy.close()
        budget = TRACE_PATHS * len(monodromy.roots)
        passed = has_trace_test(self.system) and trace.complete(monodromy, budget, rng, work)
        if not passed:
            monodromy.reaches(math.inf)
        check = TRACE_TEST if passed else STALLED
        bounds = bounds_for(self.system, len(monodromy.roots), self._bound, 0, work)
        return Generic(StartSolutions(values, monodromy.roots.points), bounds, (check,), "monodromy")
