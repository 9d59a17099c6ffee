import pytest


@pytest.fixture(autouse=True)
def own_environment():
    """These tests are pure, and a folder for each would cost more than the test."""


@pytest.fixture(autouse=True)
def home():
    """Nor do they read a home folder."""
