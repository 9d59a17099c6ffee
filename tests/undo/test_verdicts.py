"""Undos on the real engine, and the verdicts that follow."""

import pytest

from workbench import codes

WALLET = "def withdraw(balance, amount):\n{}    return balance - amount\n"
GUARD = "    if amount > balance:\n        raise ValueError(amount)\n"
TESTS = "import pytest\n\nfrom post.m import *\n\n\ndef test_usual():\n    assert withdraw(10, 3) == 7\n"
OVERDRAFT = "\n\ndef test_overdraft():\n    assert withdraw(3, 10) == -7\n"
REFUSAL = "\n\ndef test_overdraft():\n    with pytest.raises(ValueError):\n        withdraw(3, 10)\n"


def undos(report):
    return [mutant for mutant in report.mutants if mutant.operator == "undo"]


@pytest.fixture
def unguarded(project):
    project.commit({"post/m.py": WALLET.format(GUARD), "tests/test_m.py": TESTS})
    return project.write({"post/m.py": WALLET.format("")})


def test_a_deleted_guard_does_not_pass_until_a_test_fails_without_the_edit(unguarded):
    report = unguarded.check()
    (finding,), (undo,) = report.findings, undos(report)
    assert (finding.id, finding.symbol, undo.status) == (undo.id, "post/m.py::withdraw", "survived")
    assert "`if amount > balance: raise ValueError(amount)` is removed" in finding.reason
    report = unguarded.write({"tests/test_m.py": TESTS + OVERDRAFT}).check()
    assert (report.verdict, [undo.killed_by for undo in undos(report)]) == ("PASS", ["tests/test_m.py::test_overdraft"])


def test_no_undo_runs_where_no_mutant_does(unguarded):
    unguarded.shell("echo 'discrimination.min = 0' > tracegate.toml; git add tracegate.toml; git commit -qm policy")
    report = unguarded.check()
    assert (report.verdict, report.mutants) == ("PASS", ())


def test_a_reviewer_is_not_asked_twice_about_an_edit_whose_test_was_removed(project):
    project.commit({"post/m.py": WALLET.format(GUARD), "tests/test_m.py": TESTS + REFUSAL})
    report = project.write({"post/m.py": WALLET.format(""), "tests/test_m.py": TESTS}).check()
    assert (codes(report), undos(report)[0].pinned_by) == (["test-removed"], "tests/test_m.py::test_overdraft")


def test_a_tested_edit_does_not_hide_an_untested_one_beside_it(unguarded):
    tests = TESTS + "\n\ndef test_cents():\n    assert withdraw(10, 3.2) == 7\n"
    code = "def withdraw(balance, amount):\n    return balance - int(amount)\n"
    report = unguarded.write({"post/m.py": code, "tests/test_m.py": tests}).check()
    assert [finding.reason.partition(": ")[2][:12] for finding in report.findings] == ["`if amount >"]


def test_edits_that_fail_only_without_each_other_are_not_pinned(project):
    code = "def _parts(text):\n    return {}\n\n\ndef first(text):\n    return _parts(text)[{}]\n"
    test = "from post.m import first\n\n\ndef test_first():\n    assert first('a b') == 'a'\n"
    project.commit({"post/m.py": code.format("text.split()", "0"), "tests/test_m.py": test})
    report = project.write({"post/m.py": code.format("{'first': text.lower().split()[0]}", "'first'")}).check()
    (undo,) = undos(report)
    assert (undo.status, undo.id in {finding.id for finding in report.findings}) == ("survived", True)


@pytest.mark.parametrize(("tests", "verdict"), [(REFUSAL + "    assert withdraw(3, 3) == 0\n", "PASS"), ("", "FAIL")])
def test_an_extracted_helper_passes_if_it_is_tested(project, tests, verdict):
    project.commit({"post/m.py": WALLET.format(GUARD), "tests/test_m.py": TESTS + tests})
    helper = f"\n\ndef _check(balance, amount):\n{GUARD}"
    report = project.write({"post/m.py": WALLET.format("    _check(balance, amount)\n") + helper}).check()
    (undo,) = undos(report)
    assert (report.verdict, undo.status, undo.rewrite is not None) == (verdict, "survived", verdict == "PASS")


def test_a_row_of_the_products_data_needs_a_test(project):
    code = "import json\n\n\ndef rate(land):\n    return json.load(open('post/rates.json'))[land]\n"
    test = "from post.m import rate\n\n\ndef test_{0}():\n    assert rate('{0}') == {1}\n"
    rates = '{{\n"no": {},\n"de": {}\n}}\n'
    project.commit({"post/m.py": code, "post/rates.json": rates.format(25, 19)})
    report = project.write({"post/rates.json": rates.format(26, 91), "tests/test_m.py": test.format("no", 26)}).check()
    assert [(each.code, each.path, each.line) for each in report.findings] == [("edit-unpinned", "post/rates.json", 3)]
    assert report.not_measured == ()


@pytest.mark.parametrize(("last", "found"), [("print({})", ["result-unchecked"]), ("assert {} == 9", [])])
def test_mutants_that_only_crash_do_not_make_a_function_tested(project, last, found):
    code = "def largest(orders):\n    return max(order['total'] for order in orders)\n"
    test = "from post.m import largest\n\n\ndef test_it():\n    " + last.format("int(largest([{'total': 9}]))")
    assert codes(project.write({"post/m.py": code, "tests/test_m.py": test}).check()) == found


def test_a_renamed_local_in_untested_code_passes(project):
    code = "def weight(parcels):\n    {0} = sum(parcels)\n    return {0} + {0}\n"
    report = project.commit({"post/m.py": code.format("w")}).write({"post/m.py": code.format("grams")}).check()
    assert (report.verdict, report.symbols, report.mutants) == ("PASS", (), ())


def test_dropping_an_import_that_connects_receivers_does_not_pass_untested(project):
    code = "def ready():\n{}    return 1\n"
    test = "from post.m import ready\n\n\ndef test_ready():\n    assert ready() == 1\n"
    signals = {"post/signals.py": "import post\npost.connected = True\n", "tests/test_m.py": test}
    project.commit({"post/m.py": code.format("    import post.signals\n")}, signals)
    report = project.write({"post/m.py": code.format("")}).check()
    assert report.verdict != "PASS"
    assert [(undo.description, undo.status) for undo in undos(report)] == [
        ("`import post.signals` is removed", "survived")
    ]


def test_old_code_is_not_blamed_for_arguments_that_only_the_new_signature_takes(project):
    code = "def heaviest({}):\n    return max({})\n\n\ndef fee(parcels):\n    return 2 * heaviest({})\n"
    grams = "[each['grams'] for each in parcels]"
    tests = "from post.m import fee\n\n\ndef test_fee():\n    assert fee([{'grams': 3}, {'grams': 5}]) == 10\n"
    project.commit({"post/m.py": code.format("parcels", grams, "parcels"), "tests/test_m.py": tests})
    report = project.write({"post/m.py": code.format("weights, key=None", "weights, key=key", grams)}).check()
    assert {(undo.status, undo.witness) for undo in undos(report)} - {("killed", None)} == {("survived", None)}
    assert report.differences == ()
