"""What each format prints, whole, and where it cuts a long report."""

import io
import re
from importlib.metadata import version

import pytest

from invariants.samples import change, edit, file, gap, symbol
from reports import SOURCE, advisory, altered, difference, everything, report_of
from tracegate import formats
from tracegate.formats import markdown, markup, summary
from tracegate.formats.ci import condensed, objections, place
from tracegate.formats.mutants import excerpt_of, witness_sentence
from tracegate_contracts.decision import Decision
from tracegate_contracts.evidence import FailedTest, Suite, UnmeasuredFile, Witness
from tracegate_contracts.report import Authority
from workbench import Terminal

STYLES = {"1": "bold", "2": "dim", "31": "red", "32": "green", "33": "yellow", "36": "cyan", "0": "/"}


def written(name, report, stream=None):
    formats.write(name, report, stream := stream or io.StringIO())
    return stream.getvalue().replace(f'"version": "{version("tracegate")}"', '"version": "VERSION"')


def on_a_terminal(report):
    text = written("text", report, Terminal())
    return re.sub(r"\x1b\[([\d;]+)m", lambda found: f"<{' '.join(map(STYLES.get, found[1].split(';')))}>", text)


def held_back(decision):
    return report_of().model_copy(update={"decision": decision, "authority": Authority(reason="Rejected by ana.")})


def crowded():
    return report_of(
        symbols=[symbol(), *(symbol(f"f{number}") for number in range(51))],
        mutants=[*(altered(n, new=str(30 + n)) for n in range(7)), *map(advisory, range(10, 41))],
        harness_edits=[edit("test-lost", path=f"t{number}.py") for number in range(25)],
        not_measured=[UnmeasuredFile(path=f"{number}.csv", reason="Unread.") for number in range(31)],
        differences=list(map(difference, range(21))),
    )


@pytest.mark.parametrize("name", ["text", "markdown", "github", "gitlab", "sarif", "junit"])
def test_a_failure(name, expect):
    expect(written(name, everything()))


def test_a_failure_for_stryker(project, monkeypatch, expect):
    monkeypatch.chdir(project.write({"post.py": SOURCE.encode()}).root)
    report = everything()
    judged = report.change.model_copy(update={"entries": project.checkout().change.files})
    expect(written("stryker", report.model_copy(update={"change": judged})))


def test_a_failure_in_colour_on_a_narrow_terminal(monkeypatch, expect):
    monkeypatch.setenv("COLUMNS", "90")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    expect(on_a_terminal(everything()) + on_a_terminal(report_of()))


@pytest.mark.parametrize("name", ["text", "markdown", "github", "junit", "stryker"])
def test_a_pass_and_one_that_is_held_back(name, expect):
    expect(written(name, report_of()) + "\n" + written(name, held_back(Decision.STOP)))


@pytest.mark.parametrize("name", ["text", "markdown"])
def test_a_crowded_report_says_how_much_it_left_out(name, expect):
    expect("\n".join(re.findall(r"^.*\d+ (?:more|of \d+ changed).*$", written(name, crowded()), re.M)))


def test_remarks_are_cut_too():
    said = list(summary.remarks(crowded()))
    assert sum(" now raises " in line for line in said) == sum(line.startswith("Advisory") for line in said) == 20
    assert said[20].endswith(" 19.csv and 11 more. Unread.")
    assert said[-1] == "The JSON report has 11 more advisory mutants."


def failing(count, **how):
    return Suite(
        passed=1,
        skipped=0,
        failures=[FailedTest(id=f"t{n}", path=None, line=None, message="", **how) for n in range(count)],
    )


def test_headlines(expect):
    def reports(count):
        each = range(count)
        yield report_of(suite=failing(count))
        yield report_of(suite=failing(count, passed_again=True))
        yield report_of(suite=failing(count, fails_on_base=True))
        yield report_of(symbols=[symbol(f"f{n}", missing=range(11, 21), complexity=4) for n in each])
        for status in ("survived", "uncovered", "undetermined", "killed"):
            yield report_of(mutants=[altered(n, status) for n in each])
        yield report_of(mutants=list(map(advisory, each)), suite=Suite(passed=count, skipped=0))
        yield report_of(duplicates=everything().stored_evidence().duplicates * count)
        yield report_of(broken_references=everything().stored_evidence().broken_references * count)
        yield report_of(not_measured=[UnmeasuredFile(path=f"{n}.csv", reason="Unread.") for n in each])
        yield report_of(gaps=[gap("tests").model_copy(update={"reason": f"Cause {n}."}) for n in range(count + 1)])

    others = [
        report_of(change=change(), symbols=()),
        report_of(change=change(file("tests/test_post.py", "test")), symbols=()),
        report_of(change=change(file("README.md", "data")), symbols=()).model_copy(update={"tests": None}),
    ]
    expect("".join(f"{summary.headline(report)}\n" for report in [*reports(1), *reports(2), *others]))


def test_each_decision_has_its_next_step(expect):
    unrecorded = report_of().model_copy(update={"authority": Authority(reason="", recorded=False)})
    levels = [summary.isolation(report_of(isolation=level)) for level in ("private", "confined", "none")]
    expect("\n".join([*map(summary.next_step, [*map(held_back, Decision), unrecorded]), *levels, ""]))


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (59, "under a minute"),
        (60, "1 minute"),
        (3599, "60 minutes"),
        (3600, "1 hour"),
        (172799, "48 hours"),
        (172800, "2 days"),
    ],
)
def test_a_span_is_in_its_largest_unit(seconds, words):
    assert summary.span(seconds) == words


def test_a_list_of_names_is_cut_after_five():
    assert (summary.listed("abcde"), summary.listed("abcdef")) == ("a, b, c, d, e", "a, b, c, d, e and 1 more")


def test_a_finding_with_no_place_gets_the_start_of_the_change():
    (finding,) = objections(held_back(Decision.DEFER))
    files = change(file("gone.txt", "data", None), file("kept.txt", "data"))
    assert finding.verdict == "UNDETERMINED"
    assert place(finding, report_of()) == ("post.py", 10)
    assert place(finding, report_of(change=files, symbols=())) == ("kept.txt", 1)
    assert place(finding, report_of(change=change(), symbols=())) == ("tracegate.toml", 1)


def test_no_kind_of_finding_is_crowded_out():
    report = report_of(harness_edits=[edit("test-lost", path=f"t{n}.py") for n in range(30)], gaps=[gap("crap")])
    assert [finding.code for finding in condensed(report)[:2]] == ["test-lost", "no-pytest"]
    assert "UNDETERMINED crap" in written("text", report)


def test_long_texts_are_cut_in_a_comment():
    long = report_of(gaps=[gap("crap").model_copy(update={"reason": "word " * 300, "evidence": "e" * 2001})])
    comment = written("markdown", long.model_copy(update={"differences": [difference("1" * 300)]}))
    assert f"\n{'word ' * 199}…\n" in comment
    assert f"\n{'e' * 2000} …\n" in comment
    assert f"`postage({'1' * 292} …`" in comment


def test_a_comment_takes_the_parts_that_fit():
    assert markdown.fitted(["a" * 59_998]) == "a" * 59_998 + "\n\n"
    assert markdown.fitted(["a", "b" * 59_996]) == "a\n\nThe rest does not fit here. The JSON report has it all.\n"


def test_long_evidence_is_cut_on_a_terminal():
    lines = "\n".join(f"seen {number}" for number in range(1, 26))
    text = written("text", report_of(gaps=[gap("crap").model_copy(update={"evidence": lines})]))
    assert "      seen 24\n      ... and 1 more line (--format json has all)\n" in text


@pytest.mark.parametrize(("text", "shown"), [("a", "`a`"), ("`a", "`` `a ``"), ("a``\nb", "``` a``\\nb ```")])
def test_inline_code_is_fenced_by_more_ticks_than_it_has(text, shown):
    assert markup.code(text) == shown


@pytest.mark.parametrize(("count", "last"), [(41, "+ new 40"), (42, "+ ... and 2 more lines")])
def test_a_long_edit_is_cut(count, last):
    patch = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n" + "".join(f"-new {number}\r\n" for number in range(count))
    assert excerpt_of(altered(1, operator="undo", patch=patch)).splitlines()[-1] == last


def test_a_witness_that_names_its_test_does_not_name_it_twice():
    witness = Witness(call="In test_a, f()", original="prints 'a'", mutant="warns X", seen_in="t.py::test_a")
    sentence = "In test_a, f() prints 'a'; this mutant warns X. That test does not notice."
    assert witness_sentence(altered(1, witness=witness)) == sentence
