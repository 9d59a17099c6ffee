"""What the engine does to save time changes no result."""

import pytest

from tracegate_validation.engine.edited_tests import EditedTests
from tracegate_validation.engine.runs import NodeId
from workbench import POSTAGE, STRONG_TESTS, WEAK_TESTS, codes

pytestmark = pytest.mark.usefixtures("no_witnesses")
SLOW_FIXTURE = """
    import os, time
    import pytest
    from post.postage import postage

    @pytest.fixture(scope="session", autouse=True)
    def rates():
        time.sleep(0.1)
        return {{"process": os.getpid(), "letter": {letter}}}
"""


def statuses(report):
    return {mutant.id: mutant.status for mutant in report.mutants}


def with_slow_fixture(project, letter, claim):
    tests = f"import os\nfrom post.postage import postage\ndef test_it(rates):\n    assert {claim}\n"
    return project.write(POSTAGE, {"tests/conftest.py": SLOW_FIXTURE.format(letter=letter), "tests/test_it.py": tests})


def test_mutants_are_forked_after_a_slow_fixture(project, sandboxed):
    # A mutant that had to set the fixture up itself would be killed.
    claim = "postage(99) == 3 or rates['process'] != os.getpid()"
    assert set(statuses(with_slow_fixture(project, 1, claim).check(jobs=1)).values()) == {"survived", "uncovered"}


def test_a_mutant_that_runs_in_the_slow_fixture_gets_into_it(project):
    report = with_slow_fixture(project, "postage(20), 'parcel': postage(21)", "[*rates.values()][1:] == [1, 3]").check()
    assert set(statuses(report).values()) == {"killed"}


RATES = """
    def key(name):
        return name.upper()

    def rates():
        return {key("eu"): 5}

    RATES = rates()

    def rate(name):
        return RATES[key(name)]
"""


def test_after_a_slow_fixture_a_function_that_runs_at_import_is_still_mutated_from_the_start(project):
    tests = "from post.rates import rate\ndef test_it():\n    assert rate('eu') == 5\n"
    project.commit(POSTAGE, {"tests/conftest.py": SLOW_FIXTURE.format(letter=1)})
    report = project.write({"post/rates.py": RATES, "tests/test_it.py": tests}).check(jobs=1)
    found = {mutant.description: mutant.status for mutant in report.mutants}
    # Swapped in after the import, the first would be killed and the second would survive.
    assert (found["`upper` becomes `lower`"], found["`5` becomes `6`"]) == ("survived", "killed")


@pytest.fixture
def spread(project, monkeypatch):
    monkeypatch.setenv("PYTEST_PLUGINS", "xdist.plugin")
    many = "import pytest\n@pytest.mark.parametrize('n', range(40))\ndef test_many(n):\n    assert n < 40\n"
    return project.commit({"tracegate.toml": "tests.args = ['-n', 'auto']", "tests/test_many.py": many})


def test_a_suite_that_uses_xdist_runs_each_test_once(spread, sandboxed):
    report = spread.write(POSTAGE, WEAK_TESTS).check(jobs=3)
    assert (report.tests.passed, statuses(report)) == (42, statuses(spread.check(jobs=1, cache=False)))


MEETING = """
    import os, time, pytest

    @pytest.mark.parametrize("n", range(32))
    def test_meeting(n):
        folder = os.environ["HYPOTHESIS_STORAGE_DIRECTORY"]
        open(f"{folder}/{os.getpid()}", "w").close()
        while len(os.listdir(folder)) < 2:
            time.sleep(0.01)
"""


@pytest.mark.parametrize("level", ["private"], indirect=True)
def test_it_runs_in_several_processes_at_once(spread, level):
    spread.commit({"tracegate.toml": "tests = { args = ['-n', '2'], timeout = '30s' }"})
    assert spread.write({"tests/test_meeting.py": MEETING}).check(jobs=2).verdict == "PASS"


def test_its_failures_are_still_the_authors(spread):
    report = spread.write(POSTAGE, STRONG_TESTS, {"tests/test_new.py": "def test_new():\n    assert 1 == 2\n"}).check(
        jobs=2
    )
    assert codes(report, "tests") == ["test-failed"]


LATE_KILLER = """
    import time
    import pytest
    from post import limits

    @pytest.mark.parametrize("n", range(25))
    def test_first(n):
        time.sleep(0.01)

    def test_last():
        assert {claim}
"""


@pytest.mark.parametrize(
    ("claim", "status"),
    [("limits.MOST < 31", "killed"), ("limits.MOST", "survived")],
)
def test_a_mutant_of_a_constant_faces_the_whole_suite(project, claim, status):
    project.commit({"post/limits.py": "", "tests/test_zzz.py": LATE_KILLER.format(claim=claim)})
    report = project.write({"post/limits.py": "MOST = 30\n"}).check(jobs=2)
    assert [each.status for each in report.mutants if each.operator == "number"] == [status]


def test_the_edited_tests_are_found(project):
    old = "def test_same(): ...\n\n\nclass TestIt:\n    def test_a(self): ...\n\n    def test_b(self): ...\n"
    new = old.replace("    def test_b", "    @mark\n    def test_b") + "\n\ndef test_new():\n    pass\n"
    edited = EditedTests.of(project.commit({"tests/test_x.py": old}).write({"tests/test_x.py": new}).checkout())
    names = ["test_same", "TestIt::test_a", "TestIt::test_b[1]", "test_new"]
    tests = [NodeId(f"tests/{file}::{name}") for file in ("test_x.py", "test_y.py") for name in names]
    assert edited.among(tests) == tests[2:4]
