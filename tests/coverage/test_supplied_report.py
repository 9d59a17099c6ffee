"""A coverage.py JSON report that the caller supplies."""

import json

import pytest

from tracegate_validation.coverage.measurement import CoverageMeter
from tracegate_validation.source.changed_code import read_changed_code
from workbench import POSTAGE

PATH = "post/postage.py"
LINES = {"executed_lines": [1, 2, 4], "missing_lines": [3]}
ENTRY = {**LINES, "executed_branches": [[2, 4]]}


def report(name=PATH, entry=ENTRY, encoding="utf-8"):
    return json.dumps({"files": {name: entry}}, indent=2).encode(encoding)


@pytest.fixture
def supplied(project, tmp_path):
    checkout = project.write(POSTAGE).checkout()
    meter = CoverageMeter(checkout, read_changed_code(checkout).symbols)

    def figures(content):
        if content is not None:
            (tmp_path / "coverage.json").write_bytes(content)
        return meter.supplied(tmp_path / "coverage.json")

    return figures


def test_a_report_from_another_machine_gives_the_same_figures(supplied):
    for content in (
        report(),
        report("post\\postage.py", encoding="utf-16"),
        report(f"C:/build/{PATH}", encoding="utf-8-sig"),
        report(f"/build/{PATH}"),
    ):
        assert supplied(content).coverage[f"{PATH}::postage"].shortfall == "Lines never run: 3."


def test_a_report_that_does_not_speak_of_this_file_gives_no_figure(supplied):
    faulty = [
        (None, "missing"),
        (b"<coverage/>", "unreadable"),
        (b"[]", "unreadable"),
        (report(entry={"executed_lines": "all"}), "unreadable"),
        (report(f"/env/site-packages/{PATH}"), "lacks-file"),
        (report(entry={**ENTRY, "missing_lines": [3, 5]}), "stale"),
        (report(entry=LINES), "no-branches"),
    ]
    for content, code in faulty:
        figures = supplied(content)
        assert (figures.coverage, [gap.code for gap in figures.gaps]) == ({}, [f"report-{code}"])


def test_what_is_wrong_with_a_report_is_said(supplied, screen, expect):
    stale = report(entry={**ENTRY, "missing_lines": [5, 6]})
    for content in (None, b"[]", report(entry=LINES), report(entry={}), report("other.py"), stale):
        [gap] = supplied(content).gaps
        screen.note(f"{gap.code} {gap.invariants} {gap.path}", gap.reason, gap.evidence, gap.remedy)
    expect(str(screen))
