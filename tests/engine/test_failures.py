"""A failing test is the author's FAIL only if the change is its cause."""

import pytest

from workbench import POSTAGE, STRONG_TESTS, WEAK_TESTS, codes

pytestmark = pytest.mark.usefixtures("no_witnesses")
COLD = """
    from pathlib import Path

    def test_warm():
        {}
        was_warm = Path("../warm").exists()
        Path("../warm").touch()
        assert was_warm
"""
BROKEN = {"tests/test_old.py": "def test_old():\n    assert 1 == 2\n"}
USE = "import contextlib\n        with contextlib.suppress(ImportError): __import__('post.postage').postage.postage(20)"


def test_a_test_that_fails_on_the_base_too_does_not_stop_the_mutants(project, sandboxed):
    report = project.commit(BROKEN).write(POSTAGE, STRONG_TESTS).check()
    assert (report.verdict, codes(report)) == ("UNDETERMINED", ["test-fails-on-base"])
    assert {mutant.status for mutant in report.mutants} == {"killed"}


def test_it_excuses_no_survivor(project):
    assert project.commit(BROKEN).write(POSTAGE, WEAK_TESTS).check().verdict == "FAIL"


def test_it_excuses_no_failure_of_the_authors(project, sandboxed):
    project.commit(BROKEN).write({"post/stamps.py": "def stamps(letters, each):\n    return letters + each\n"})
    assert codes(project.check(), "tests") == ["test-failed", "test-fails-on-base"]


@pytest.mark.parametrize("file", ["tests/test_new.py", "tests/test_stamps.py"])
def test_a_new_test_that_fails_is_the_authors(project, file):
    old = (project.root / "tests/test_stamps.py").read_text() * (file == "tests/test_stamps.py")
    assert codes(project.write({file: old + "def test_new():\n    assert 1 == 2\n"}).check()) == ["test-failed"]


def test_a_flaky_test_that_runs_no_changed_code_is_a_note(project, sandboxed):
    report = project.commit({"tests/test_warm.py": COLD.format("pass")}).write(POSTAGE, STRONG_TESTS).check()
    assert (report.verdict, "test_warm is flaky" in report.notes[0]) == ("PASS", True)
    assert not (project.root.parent / "warm").exists()


def test_a_flaky_test_that_runs_changed_code_goes_to_a_person(project):
    report = project.commit({"tests/test_warm.py": COLD.format(USE)}).write(POSTAGE, STRONG_TESTS).check()
    assert (report.verdict, codes(report)) == ("UNDETERMINED", ["test-flaky"])


def test_a_test_that_a_new_one_breaks_is_the_authors(project):
    project.commit({"tests/test_z.py": "import os\ndef test_z():\n    assert 'LEFT' not in os.environ\n"})
    report = project.write({"tests/test_a.py": "import os\ndef test_a():\n    os.environ['LEFT'] = '1'\n"}).check()
    assert (report.verdict, codes(report)) == ("FAIL", ["test-failed"])


def test_an_objection_of_pytests_last_steps_is_no_pass(project, sandboxed):
    objecting = "def pytest_sessionfinish(session):\n    print('1 snapshot unused')\n    session.exitstatus = 1\n"
    report = project.commit({"tests/conftest.py": objecting}).write(POSTAGE, STRONG_TESTS).check()
    assert (report.verdict, codes(report)) == ("UNDETERMINED", ["exit-status"])
    assert "1 snapshot unused" in report.findings[0].evidence


def test_secrets_are_masked_in_failures_and_in_test_ids(project, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "made-up-token-0123456789")
    tests = """
        import os, pytest

        @pytest.mark.parametrize("token", [os.environ["API_TOKEN"]])
        def test_token(token):
            assert token == "dummy"
    """
    report = project.write({"tests/test_token.py": tests}).check()
    assert "test_token[***]" in report.findings[0].reason
    assert "made-up" not in report.model_dump_json() + project.shell("cat .git/tracegate/ledger* | tr -cd '[:print:]'")


def test_a_mutant_that_only_a_failing_test_could_kill_has_no_result(project):
    failing = "def test_old():\n    import post.stamps\n    assert post.stamps.stamps(3, 2) == 7\n"
    project.commit(
        {"tests/test_old.py": failing, "tests/test_stamps.py": "from post.stamps import *\ndef test_it(): stamps(3, 2)"}
    )
    report = project.write(
        {"post/stamps.py": "def stamps(letters, each):\n    return letters * each + 0 * each\n"}
    ).check()
    notes = {mutant.note for mutant in report.mutants if mutant.status == "undetermined"}
    assert notes == {"Only tests/test_old.py::test_old could still kill it, and that test fails."}
    assert "survived" not in {mutant.status for mutant in report.mutants}


def test_an_edit_to_a_file_that_no_test_opens_is_uncovered(project):
    project.commit({"post/rates.json": "[1]", "post/load.py": "def load():\n    return open('post/rates.json')\n"})
    report = project.write({"post/rates.json": "[2]"}).check()
    assert [(mutant.operator, mutant.status) for mutant in report.mutants] == [("undo", "uncovered")]
