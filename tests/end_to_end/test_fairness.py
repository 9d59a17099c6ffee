"""Demands that nobody could meet are not made."""

from workbench import codes

NEVER_RUN = """
    from abc import ABC, abstractmethod
    from typing import assert_never

    class Carrier(ABC):
        @abstractmethod
        def send(self):
            raise NotImplementedError

        @abstractmethod
        def track(self):
            pass

        def cancel(self):
            raise NotImplementedError

    def days(speed):
        match speed:
            case "fast":
                return 1
            case _:
                assert_never(speed)

    def fee(speed):
        if speed == "fast":
            return 2
        assert_never(speed)
"""
TEST = "from post.it import *\ndef test_it():\n    assert (days('fast'), fee('fast')) == (1, 2)\n"


def test_what_is_written_never_to_run_needs_no_coverage(project):
    report = project.write({"post/it.py": NEVER_RUN, "tests/test_it.py": TEST}).check()
    assert report.verdict == "PASS"


PLATFORMS = """
    import sys

    def opener(path):
        if sys.platform == "win32":
            return [
                "start", path
            ]
        return ["open", path]
"""


def test_an_edit_to_a_branch_for_another_platform_goes_to_a_reviewer(project):
    test = "from post.it import opener\ndef test_it():\n    assert opener('a') == ['open', 'a']\n"
    project.commit({"post/it.py": PLATFORMS, "tests/test_it.py": test})
    report = project.write({"post/it.py": PLATFORMS.replace("start", "begin")}).check()
    assert (report.verdict, codes(report, "coverage")) == ("UNDETERMINED", ["other-platform"])


def test_the_change_that_adopts_the_gate_is_told_how_it_gets_merged(project):
    report = project.write({"tracegate.toml": '[reviewers]\n"a@example.org" = "ssh-ed25519 AAAA"'}).check()
    [finding], [note] = report.findings, report.notes
    assert (codes(report), "administrator" in finding.remedy, "administrator" in note) == (
        ["policy-changed"],
        True,
        True,
    )


def test_a_repository_that_git_refuses_is_not_called_missing(project):
    (project.root / ".git/config").write_text("[core")
    said = project.run("check")
    assert (said.returncode, "git refuses to open" in said.stderr) == (2, True)


def test_an_untested_text_is_asked_for_once(project):
    code = "def is_open(state):\n    return state in ('New', 'Held')\n"
    test = "from post.it import *\ndef test_it():\n    assert is_open('New') and not is_open('')\n"
    report = project.write({"post/it.py": code, "tests/test_it.py": test}).check()
    left = {each.description: (each.status, each.note) for each in report.mutants if each.status != "killed"}
    assert left == {
        "`'Held'` becomes `'XXHeldXX'`": ("survived", None),
        "`'Held'` becomes `'held'`": ("suppressed", "same test"),
        "`'Held'` becomes `'HELD'`": ("suppressed", "same test"),
    }
    assert len(report.findings) == 1
