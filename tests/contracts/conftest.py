import pytest


@pytest.fixture(autouse=True)
def home():
    """These tests are pure, and a folder for each would cost more than the test."""
