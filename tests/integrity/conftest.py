import pytest

from memory_checkout import memory_checkout
from tracegate_envelope.invariants.integrity import REMEDIES
from tracegate_validation.integrity import HarnessReview
from tracegate_validation.source.changed_code import read_changed_code
from workbench import STARTER


class OldTests:
    """Stands in for the runs of the base's tests on the new code. With no outcome, pytest could not finish."""

    def __init__(self, outcome):
        self.outcome = outcome

    def run_with(self, overlay, tests):
        return self.outcome and dict.fromkeys(tests, self.outcome)


@pytest.fixture
def edits():
    """Find the edits between a base (on top of the starter project) and a change, without running anything.

    The base's tests are taken to pass on the new code, which is the answer that lets the most through.
    """

    def find(base, change, folder="", run=None, lifted=(), old_tests="passed"):
        checkout = memory_checkout(STARTER | base, change, folder)
        found = HarnessReview(checkout, read_changed_code(checkout), lifted).edits(run, OldTests(old_tests))
        assert all(edit.summary.endswith(".") and (edit.before or edit.after or edit.note) for edit in found)
        assert {edit.code for edit in found} <= REMEDIES.keys()
        return found

    return find


@pytest.fixture
def codes(edits):
    return lambda *args, **options: sorted({edit.code for edit in edits(*args, **options)})
