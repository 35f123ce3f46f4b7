import pytest

from algestim.algebra.elimination.root_count import ModularRootCount
from algestim.roots import routes


@pytest.fixture
def no_resultant(monkeypatch):
    """As in a system too large for it."""
    monkeypatch.setattr(routes, "solve_by_resultant", lambda *_: None)


@pytest.fixture
def paths_alone(monkeypatch, no_resultant):
    """As in a system too large for exact algebra."""
    monkeypatch.setattr(ModularRootCount, "step", lambda *_: False)


@pytest.fixture(params=["counted", "paths alone"])
def both_ways(request):
    if request.param == "paths alone":
        request.getfixturevalue("paths_alone")
