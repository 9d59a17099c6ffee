import pytest

from office import Calendar, marked
from tracegate_envelope import clock
from tracegate_envelope.check import evidence


@pytest.fixture
def calendar(monkeypatch):
    calendar = Calendar()
    monkeypatch.setattr(clock, "now", calendar.now)
    monkeypatch.setattr(evidence, "cached_or_measured", marked)
    return calendar


@pytest.fixture(scope="session")
def stats():
    """Imported at the top, it would cost every worker a second."""
    import scipy.stats

    return scipy.stats
