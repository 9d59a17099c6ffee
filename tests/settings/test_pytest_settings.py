"""Where pytest's and coverage.py's settings are found."""

import pytest

from change.test_kinds import Files
from tracegate_validation.settings.coverage_settings import coverage_settings
from tracegate_validation.settings.pytest_settings import PytestSettings, pytest_settings

PYTEST = {
    "pytest.toml": "[pytest]\nkey = 'a b'",
    ".pytest.toml": "[pytest]\nkey = ['a', 'b']",
    "pytest.ini": "[pytest]\nkey = old\nkey = a b\nflag\nother = 5%",
    ".pytest.ini": "[pytest]\nkey =\n  a\n  b",
    "pyproject.toml": "[tool.pytest.ini_options]\nkey = 'a b'",
    "tox.ini": "[pytest]\nkey = a b",
    "setup.cfg": "[tool:pytest]\nkey = a b",
}
COVERAGE = {
    ".coveragerc": "[run]\nomit = .coveragerc",
    "setup.cfg": "[coverage:report]\nomit = setup.cfg",
    "tox.ini": "[coverage:run]\nomit = tox.ini",
    "pyproject.toml": "[tool.coverage.run]\nomit = ['pyproject.toml']",
}


@pytest.mark.parametrize("place", range(len(PYTEST)))
def test_pytests_files_are_tried_in_its_order(place):
    files = dict(list(PYTEST.items())[place:])
    found = pytest_settings(Files(files), "a/b")
    assert (found.path, found.words("key")) == (next(iter(files)), ("a", "b"))


def test_only_pytests_own_files_count_when_they_say_nothing_of_it():
    found = [pytest_settings(Files({name: ""}), "").path for name in PYTEST]
    assert found == [*list(PYTEST)[:4], None, None, None]
    assert pytest_settings(Files({"pytest.ini": "broken", "pyproject.toml": "tool.pytest.a = 1"}), "").values == {
        "a": 1
    }


def test_values_are_split_as_a_shell_would():
    settings = PytestSettings(values={"quoted": "a 'b c'", "open": "a 'b"})
    assert (settings.words("quoted"), settings.words("open"), settings.words("none")) == (("a", "b c"), ("a 'b",), ())
    assert settings.python_files == ("test_*.py", "*_test.py")


@pytest.mark.parametrize("place", range(len(COVERAGE)))
def test_coverages_files_are_tried_in_its_order(place):
    files = {name: text if index >= place else "[broken" for index, (name, text) in enumerate(COVERAGE.items())}
    assert coverage_settings(Files(files), "").omit == (list(COVERAGE)[place],)
