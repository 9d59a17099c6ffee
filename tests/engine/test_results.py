"""Turning the runs into evidence."""

import pytest

from simulated_probe import A, B, C
from tracegate_contracts.errors import UnmeasurableError
from tracegate_contracts.evidence import FailedTest, Status
from tracegate_validation.engine import mutant_batch
from tracegate_validation.engine.baseline import CleanRun
from tracegate_validation.engine.mutant_batch import Batch, as_evidence, mutants_of
from tracegate_validation.engine.runs import MutantResult, Usage
from tracegate_validation.engine.suite_summary import summarise
from tracegate_validation.source.changed_code import read_changed_code

FEE = "def fee(grams):\n    print('Fee due')\n    return grams + 1 if grams != 'Ab' else 0\n"
LOGGED = "import logging\ndef fee(grams):\n    logging.info('due')\n    return grams + 1\n"
BROKE = UnmeasurableError("suite-timeout", "It hung.", "", "")


@pytest.fixture
def summary(project, runner_for):
    def of(change, failed=None, problem=None, **baseline):
        checkout = project.write(change).checkout()
        failures = (FailedTest(id=failed, path=failed.partition("::")[0], line=1, message=""),) if failed else ()
        clean = CleanRun(runner_for(**baseline).baseline, failures, problem)
        return summarise(clean, checkout, read_changed_code(checkout))

    return of


def test_skipped_and_expected_failures_are_counted_apart(summary):
    suite = summary({}, ends={A: {"outcome": "skipped"}, B: {"outcome": "xfailed"}})
    assert (suite.passed, suite.skipped, suite.failures) == (1, 2, ())


def test_a_run_that_broke_off_tells_only_of_its_failures(summary):
    assert summary({}, problem=BROKE) is None
    assert [test.id for test in summary({}, A, BROKE).failures] == [A]


@pytest.mark.parametrize(
    ("change", "failed", "may_run"),
    [
        ({"post/fee.py": LOGGED}, A, True),
        ({"post/fee.py": LOGGED}, B, False),
        ({"post/fee.py": LOGGED}, C, True),
        ({"post/fee.py": LOGGED}, "tests/test_unheard.py::test_it", True),
        ({"post/fee.py": "RATE = 2\n"}, B, True),
        ({"tests/conftest.py": ""}, B, True),
        ({B.file: ""}, B, True),
        ({"rates.json": "{}"}, B, True),
        ({"unread.json": "{}"}, B, False),
    ],
)
def test_whether_a_failed_test_may_run_the_change(project, summary, change, failed, may_run):
    usage = Usage(reads=frozenset(str(project.root.resolve() / name) for name in ("rates.json", "post/fee.py")))
    suite = summary(change, failed, reaching=[A], ends={C: {"outcome": "failed"}}, usage=usage)
    assert [test.runs_change for test in suite.failures] == [may_run]


def test_a_survivor_names_three_of_its_tests_and_counts_all(candidates_of):
    candidate = candidates_of(FEE)["`'Ab'` becomes `'ab'`"]
    mutant = as_evidence(candidate, "sha1", MutantResult(Status.SURVIVED, note="n", ran_by=tuple("abcd")))
    assert (mutant.id, mutant.symbol, mutant.line, mutant.operator) == (candidate.id, "fee.py::fee", 3, "string.lower")
    assert (mutant.status, mutant.note, mutant.ran_by, mutant.ran_by_count) == ("survived", "n", tuple("abc"), 4)
    assert (mutant.description, mutant.advisory_class, mutant.twins) == (
        "`'Ab'` becomes `'ab'`",
        "letter case",
        candidate.twins,
    )
    assert "+    return grams + 1 if grams != 'ab' else 0" in mutant.patch.splitlines()
    assert as_evidence(candidate, "sha1", MutantResult(Status.KILLED, A)).killed_by == A


def test_shards_share_the_mutants_out_and_each_knows_all_suppressed_ones(candidates_of):
    candidates = list(candidates_of(LOGGED).values())
    batches = [Batch.dealt(candidates, (index, 2), "sha1") for index in (1, 2)]
    suppressed = [(each.id, "suppressed", "logging") for each in candidates if each.suppressed]
    assert suppressed and [batch.candidates for batch in batches] == [candidates[::2], candidates[1::2]]
    for batch in batches:
        assert [(each.id, each.status, each.note) for each in batch.suppressed] == suppressed
        assert (batch.is_known, batch.everything) == (True, candidates)
        settled = {each.id: as_evidence(each, "sha1", MutantResult(Status.KILLED)) for each in batch.to_run[::-1]}
        assert [each.id for each in batch.in_order(settled)] == [each.id for each in batch.candidates]
        assert {each.status for each in batch.in_order({})} == {"suppressed"}


def test_more_shards_raise_the_limit_of_mutants(candidates_of, monkeypatch):
    symbols = [next(iter(candidates_of("def fee(grams):\n    return grams + 1 + 2 + 3\n").values())).symbol]
    count = len(mutants_of(symbols, {}, False, 1))
    monkeypatch.setattr(mutant_batch, "MAX_MUTANTS", count)
    assert len(mutants_of(symbols, {}, False, 1)) == count
    monkeypatch.setattr(mutant_batch, "MAX_MUTANTS", count - 1)
    assert len(mutants_of(symbols, {}, False, 2)) == count
    with pytest.raises(UnmeasurableError) as raised:
        mutants_of(symbols, {}, False, 1)
    assert (raised.value.code, f"at least {count};" in raised.value.evidence) == ("past-limit", True)
    assert mutants_of([], {}, False, 1) == []
