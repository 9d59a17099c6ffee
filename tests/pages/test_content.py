"""What each page holds, as markup, and how lines of code are coloured and folded."""

import re

import pytest

from invariants.samples import symbol
from office import FAILING, UNSURE
from pages.test_serving import ask
from reports import SOURCE, everything
from tracegate.pages import highlight, lists
from tracegate.pages.change import view_of
from tracegate.pages.diff import DiffRow, rows_of, stretches
from tracegate.pages.rendering import render
from tracegate_contracts.evidence import Coverage
from tracegate_validation.repo.contents import Versions


def body(page):
    main = re.sub(r"(?s)<(svg|pre class=.json|script)\b.*?</(svg|pre|script)>", "…", page[page.index("<main") :])
    return re.sub(r"\n\s+", "\n", main)


def test_a_report(expect):
    report = everything()
    partly = Coverage(statements=[11], missing_statements=[], branches=[(11, 13)], missing_branches=[(11, 13)])
    evidence = report.stored_evidence()
    evidence = evidence.adding(symbols=[*evidence.symbols, symbol(coverage=partly)])
    versions = {
        "post.py": Versions(SOURCE.replace("return 3", "return 2").encode(), SOURCE.encode()),
        "rates.csv": None,
    }
    expect(body(render("report.html", view=view_of(report, versions, evidence, withheld=["../site.js"]))))


def test_the_served_pages(office, keys, serve, screen, calendar, expect):
    def visit(path, form=None):
        answer = ask(url + path, form)
        page = re.sub(r'(?<=name="csrf" value=")[^"]+', "CSRF", answer.page.replace(url.split("/")[3], "TOKEN"))
        screen.note(f"# /{path}: {answer.status}", body(page) if "<main" in page else page)
        return answer

    office.grant("--reason", "Rates")
    case, url = office.write(UNSURE).commit().check().case, serve(office, keys / "ana")
    calendar.wait(minutes=1)
    visit("")
    form = visit(f"cases/{case}").form
    for spoilt in ({"csrf": "x"}, {"outcome": "x"}):
        visit(f"cases/{case}", form | spoilt)
    visit(f"cases/{case}", form | {"outcome": "rejected", "reason": " a\r\nb ", "unless": "c"})
    for path in (f"cases/{case}", "cases/none", "mandates", "oversight?days=7"):
        visit(path)
    expect(str(screen))


def test_every_answer_keeps_the_page_private(office, serve):
    url = serve(office)
    wanted = {
        "cache-control": "no-store",
        "cross-origin-opener-policy": "same-origin",
        "cross-origin-resource-policy": "same-origin",
        "referrer-policy": "same-origin",
        "x-content-type-options": "nosniff",
    }
    for answer in (ask(url), ask(url, Host="a.test"), ask(url, Origin="x"), ask(url[:-2])):
        policy = re.sub("'sha256-[^']+'", "HASH", answer.headers["content-security-policy"])
        assert (wanted.items() <= answer.headers.items(), "server" in answer.headers) == (True, False)
        assert policy == (
            "default-src 'none'; style-src HASH; script-src HASH; img-src data:; base-uri 'none'; "
            "form-action 'self'; frame-ancestors 'none'"
        )


def test_the_ledger_is_searched_by_each_field_of_a_record(office):
    office.grant()
    office.write(FAILING).check()
    record = list(office.ledger.records())[-1]
    fields = "time subject transition after reason mandate branch verdict decision source base change_digest hash"
    for word in (*(record[name] for name in fields.split()), record["policy_version"], "test-failed"):
        assert record in [each for each, _ in lists.ledger_page(office.ledger, word.upper(), "").items], word
    for word, found in (("ana@example.org granted", 1), ("post/**", 1), ("reviewers.bo", 1), ("nothing", 0)):
        assert lists.ledger_page(office.ledger, word, "").total == found


@pytest.mark.parametrize(
    ("count", "asked", "number", "last", "shown"),
    [(0, "", 1, 1, 0), (50, "2", 1, 1, 50), (51, "2", 2, 2, 1), (101, "0", 1, 3, 50), (101, "9" * 5000, 3, 3, 1)],
    ids=range(5),
)
def test_a_page_has_fifty_items(office, count, asked, number, last, shown, monkeypatch):
    monkeypatch.setattr(type(office.ledger), "records", lambda self: [{}] * count)
    page = lists.ledger_page(office.ledger, "", asked)
    assert (page.number, page.last, len(page.items), page.total) == (number, last, shown, count)


def test_each_kind_of_token_has_its_colour():
    code = ["@wrap", "class A:  # c", "    def f(x): return len('s') or 1"]
    lines = [*highlight.coloured("a/b.py", code), *highlight.coloured("a.html", ["<p>"])]
    assert [(name, text) for line in lines for name, text in line if name] == [
        *[("name", "@wrap"), ("keyword", "class"), ("name", "A"), ("comment", "# c"), ("keyword", "def")],
        *[("name", "f"), ("keyword", "return"), ("number", "len"), *(("string", each) for each in "'s'")],
        *[("keyword", "or"), ("number", "1"), ("name", "p")],
    ]


def test_a_very_long_line_is_not_coloured():
    assert [highlight.coloured("a.py", ["#" * size])[0][0][0] for size in (2000, 2001)] == ["comment", ""]


@pytest.mark.parametrize(
    ("line", "other", "html"),
    [
        ("total = price1 + 2", "total = price3 + 2", "total = <mark>price1</mark> + 2"),
        ("a = xb + c", "a = yb + c", "a = <mark>xb</mark> + c"),
        ("abc-defghi", "abc-x", "abc-<mark>defghi</mark>"),
        ("ab-defghij", "ab-x", "ab-defghij"),
        ("total + b + c", "total + b", "total + <mark>b + c</mark>"),
    ],
)
def test_the_words_that_differ_are_marked_if_enough_is_shared(line, other, html):
    assert highlight.as_html([("", line)], [("", other)]) == html


def test_rows_are_numbered_on_both_sides():
    rows = rows_of("a", Versions(b"a\nb\nc\n", b"x\na\nc\n"))
    assert [row[:3] for row in rows] == [("+", None, 1), ("", 1, 2), ("-", 2, None), ("", 3, 3)]


@pytest.mark.parametrize(
    ("signs", "room", "runs"),
    [
        ("." * 7 + "+" + "." * 6, 99, [(4, True, 0), (7, False, 0), (3, False, 0)]),
        ("." * 7 + "+" + "." * 7, 11, [(4, True, 0), (7, False, 0), (0, True, 4)]),
        ("." * 7 + "+" + "." * 7, 10, [(0, True, 4), (7, False, 0), (0, True, 4)]),
    ],
)
def test_unchanged_rows_are_folded_while_there_is_room(signs, room, runs):
    rows = [DiffRow(sign.strip("."), None, None, "") for sign in signs]
    assert [(len(run.rows), run.folded, run.left_out) for run in stretches(rows, (), room)] == runs
