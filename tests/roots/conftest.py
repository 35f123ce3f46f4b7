import pytest

from algestim.algebra.elimination.root_count import ModularRootCount


@pytest.fixture
def paths_alone(monkeypatch):
    """As in a system too large for exact algebra."""
    monkeypatch.setattr(ModularRootCount, "step", lambda *_: False)


@pytest.fixture(params=["counted", "paths alone"])
def both_ways(request):
    if request.param == "paths alone":
        request.getfixturevalue("paths_alone")
