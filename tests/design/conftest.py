import pytest

from tensorbn.design.search import proof, rounds
from tensorbn.design.values import regions


@pytest.fixture
def small_regions(monkeypatch):
    """Regions so small that networks of a few nodes have many groups and levels."""
    monkeypatch.setattr(regions, "CORE_STACKS", (9,))
    monkeypatch.setattr(regions, "LEAST_GROWTH", 1)
    monkeypatch.setattr(regions, "HORIZONS", (1,))


@pytest.fixture(params=["as chosen", "by bounds", "by enumeration"])
def route(request, monkeypatch, small_regions):
    """Each way to a proof, forced on problems that are small enough to check."""
    if request.param != "as chosen":
        by_bounds = request.param == "by bounds"
        monkeypatch.setattr(proof, "FEW_DESIGNS", 1)
        monkeypatch.setattr(rounds, "FEW_DESIGNS", 0)
        monkeypatch.setattr(rounds, "SETTLING_ROUNDS", 0)
        monkeypatch.setattr(proof, "is_local", lambda standings: by_bounds)
        monkeypatch.setattr(proof, "typical_seconds", lambda standings: 0.001)
        if not by_bounds:
            real = proof.enumeration_seconds
            monkeypatch.setattr(proof, "enumeration_seconds", lambda s: real(s) * 1e-9)
