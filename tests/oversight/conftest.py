import pytest

from authority.conftest import found, keys, office
from authority.office import Calendar, marked
from tracegate_envelope import clock, gathering

__all__ = ["found", "keys", "office"]


@pytest.fixture
def calendar(monkeypatch):
    calendar = Calendar()
    monkeypatch.setattr(clock, "now", calendar.now)
    monkeypatch.setattr(gathering, "recalled_or_measured", marked)
    return calendar
