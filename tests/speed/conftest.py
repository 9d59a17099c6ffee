import pytest

from tracegate_envelope import recalling
from tracegate_validation.cache import memory


@pytest.fixture
def runs(monkeypatch):
    """How each measurement was made, as it starts: `whole` or `shortcut`. Any check is slow enough for a shortcut."""
    made = []
    measure = recalling._measure

    def spy(checkout, options, recall):
        made.append("shortcut" if recall.shortcut else "whole")
        return measure(checkout, options, recall)

    monkeypatch.setattr(recalling, "_measure", spy)
    monkeypatch.setattr(memory, "WORTH_A_SHORTCUT_SECONDS", 0)
    # pytest rewrites it for each phase of a test.
    monkeypatch.delenv("PYTEST_CURRENT_TEST", raising=False)
    return made
