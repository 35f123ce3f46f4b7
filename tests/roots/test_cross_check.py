"""The embedded engine judges an external one's completeness, and never stands in for it."""

import itertools
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest

import algestim as ae
from algestim.homotopy.run import Run
from algestim.roots.search import SystemSearch
from algestim_bridges.phcpack import PHCpack
from tests.bridges.engines import CIRCLE, need

# Two circles meet in two points; the other two of the four paths diverge.
ELLIPSES = ["x^2 + 2*y^2 - 9", "x^2 + 2*y^2 + x - 10"]


@dataclass(frozen=True, kw_only=True)
class Unsure(PHCpack):
    """The real PHCpack, except that it calls its diverging paths lost."""

    on_the_way: bool = False

    def run(self, system, job):
        ends = super().run(system, job)
        lost = ends.lost + ends.diverged
        return replace(ends, diverged=0, lost=lost, unsettled=lost * (not self.on_the_way))


@pytest.fixture(autouse=True)
def phcpack():
    need("phcpack")


def test_roots_that_meet_a_bound_need_no_witness(monkeypatch):
    monkeypatch.delattr(SystemSearch, "_search")
    roots = ae.solve(CIRCLE, backend="phcpack")
    assert roots.completeness is ae.Completeness.PROVED and not roots.witnessed


@pytest.mark.parametrize(("backend", "runs"), [(PHCpack(), 1), (Unsure(), 1), (Unsure(on_the_way=True), 2)])
@pytest.mark.usefixtures("paths_alone")
def test_a_result_says_that_it_rests_on_the_witness(backend, runs, tmp_path):
    roots = ae.solve(ELLIPSES, backend=backend, keep_files=tmp_path)
    assert (len(roots), roots.completeness, roots.backend) == (2, ae.Completeness.NUMERICAL, "phcpack")
    assert roots.witnessed and roots.to_dict()["witnessed"] and "witness" in repr(roots)
    assert len(list(tmp_path.iterdir())) == runs
    assert not ae.solve(ELLIPSES).witnessed


@pytest.mark.parametrize(
    "equations", [["(x - 1)*(x - 1 - 1/10^40)", "y - x"], ["(x - 1j)*(x - 1j - 1/10^40)"]]
)
def test_a_cluster_is_not_passed_off_as_a_multiple_root(equations):
    with pytest.warns(ae.IncompleteWarning):
        roots = ae.solve(equations, backend="phcpack")
    assert len(roots) == 0 and roots.paths == {"failed": 2}


@pytest.mark.usefixtures("paths_alone")
def test_a_witness_that_lost_a_path_explains_none_of_the_engines(monkeypatch):
    result = Run.result
    monkeypatch.setattr(
        Run, "result", lambda self: replace(result(self), outcomes=Counter(regular=2, failed=2))
    )

    class Losing(Unsure):
        def run(self, system, job):
            return replace(super().run(system, job), lost=2)

    with pytest.warns(ae.IncompleteWarning):
        assert len(ae.solve(ELLIPSES, backend=Losing())) == 2
    assert ae.solve(ELLIPSES, backend="phcpack").completeness is ae.Completeness.NUMERICAL


@pytest.mark.usefixtures("paths_alone")
def test_a_first_run_that_the_embedded_engine_doubts_is_not_its_last_word(monkeypatch):
    result, calls = Run.result, itertools.count()

    def doubting(self):
        return result(self) if next(calls) else replace(result(self), outcomes=Counter(failed=4))

    class Blind(PHCpack):
        def run(self, system, job):
            ends = super().run(system, job)
            return replace(ends, points=np.zeros((0, len(system)), complex), diverged=ends.paths)

    monkeypatch.setattr(Run, "result", doubting)
    with pytest.warns(ae.IncompleteWarning):
        assert len(ae.solve(ELLIPSES, backend=Blind())) == 0
